"""A run as it unfolded: its steps in order, the causes of an event, and what was known at a moment."""
