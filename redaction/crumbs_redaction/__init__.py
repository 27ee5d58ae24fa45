"""Values in, masked values out."""
