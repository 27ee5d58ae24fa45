"""Where a cached value came from, and whether the database has moved on since."""
