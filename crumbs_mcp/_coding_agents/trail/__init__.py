"""Reads a coding run from what its tools did, and checks what the agent claimed against that."""
