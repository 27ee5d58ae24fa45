"""Reads a coding agent's run by what its tools did, not by what it said of itself."""
