"""Answers about recorded bundles."""
