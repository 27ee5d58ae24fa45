"""What the PostgreSQL drivers share. It does no I/O: generators yield the reads that they need to a driver."""
