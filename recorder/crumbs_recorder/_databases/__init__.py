"""Records statements, rows and transactions, whichever driver runs them."""
