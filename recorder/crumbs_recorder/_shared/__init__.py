"""What the recorder and the rest of Crumbs must agree on: ids, settings and where the store lies."""
