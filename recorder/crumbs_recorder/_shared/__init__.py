"""The part of the recorder that the rest of Crumbs may import: ids, settings, limits and copies of values."""
