"""The calls in a run's trace: as a folded tree, and function by function."""
