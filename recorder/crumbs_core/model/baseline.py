"""The size of a baseline. Analysis compares a run with this many passing runs, and retention keeps them."""

ENOUGH_PEERS = 5
MAX_PEERS = 30
