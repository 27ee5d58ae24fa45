"""Getting started: the entry in a client's configuration, and the check that all is in place."""
