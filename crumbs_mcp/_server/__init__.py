"""`crumbs serve`: every way in and out over HTTP, on one port."""
