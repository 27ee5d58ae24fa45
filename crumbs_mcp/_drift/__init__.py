"""Compares two windows of runs, to find what changed, how surely, and since when.

`windows` reads the runs as profiles of features, `shifts` tests each feature, `ranking` groups and orders what moved,
and `changes` adds the onset and examples.
"""
