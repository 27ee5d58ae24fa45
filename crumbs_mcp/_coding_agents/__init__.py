"""Coding agents' transcripts: what a run did, which run wrote a line, and how to resume one."""
