"""Events and bundles, and the keys by which they are found."""
