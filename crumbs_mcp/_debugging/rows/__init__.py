"""Follows the rows that a run touched to the other runs that changed them."""
