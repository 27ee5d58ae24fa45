"""`crumbs setup`, which adds the server to a client's configuration, and `crumbs doctor`."""
