"""Records the requests that an application serves and sends, whichever library handles them."""
