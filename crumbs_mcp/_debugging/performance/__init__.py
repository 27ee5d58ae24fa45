"""Slow steps and repeated queries."""
