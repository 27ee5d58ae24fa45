"""A run as it unfolded: the causes of an event, and what was known at a moment."""
