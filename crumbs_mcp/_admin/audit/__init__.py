"""`crumbs verify`, which finds what was changed or lost, and `crumbs forget`, which erases on purpose."""
