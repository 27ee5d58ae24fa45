"""`crumbs run`: runs a command with the recorder in its Python and Node processes, and records its output."""
