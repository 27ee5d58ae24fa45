"""A run beside the passing runs of the same operation."""
