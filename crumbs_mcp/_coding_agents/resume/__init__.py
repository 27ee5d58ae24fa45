"""Finds what has changed since a run ended, for `crumbs resume` to warn of."""
