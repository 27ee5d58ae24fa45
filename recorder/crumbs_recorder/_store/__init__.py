"""The files of a store, and the one path by which events get into them."""
