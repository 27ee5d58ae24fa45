"""What the PostgreSQL drivers share. It does no I/O: its generators yield reads, which a driver runs."""
