"""`crumbs demo`: a small shop with a real bug, and the customers who run into it."""
