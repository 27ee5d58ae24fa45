"""Parsers for text that other programs wrote: HTTP bodies, stack traces and log lines."""
