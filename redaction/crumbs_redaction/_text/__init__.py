"""Detectors for what is sensitive inside a string."""
