"""Time tracking and invoicing for an agency."""
