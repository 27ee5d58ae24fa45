"""The map of one environment: which bundles it is drawn from, and what they add up to."""
