"""Compares a run with its baseline: the passing runs of the same operation."""
