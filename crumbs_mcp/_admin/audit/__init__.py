"""Whether the record can be trusted, and how a part of it is given up on purpose."""
