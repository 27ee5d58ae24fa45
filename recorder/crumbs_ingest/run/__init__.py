"""`crumbs run`: runs a command, lends it the recorder, and records its output and exit status."""
