"""Healthy requests and tests of real projects, which should have no findings."""
