"""Explains a failed or odd run of an application. Each folder is a topic, with its detectors and its wording."""
