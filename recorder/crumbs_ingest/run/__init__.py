"""`crumbs run`: runs a command with the recorder in its Python processes, and records its output and exit status."""
