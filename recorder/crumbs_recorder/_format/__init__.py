"""The event model and its stored form. `ids` uses only the standard library."""
