"""The size of a baseline. Analysis compares a run with this many passing runs, and retention keeps them."""

ENOUGH_BASELINE_RUNS = 5
MAX_BASELINE_RUNS = 30
