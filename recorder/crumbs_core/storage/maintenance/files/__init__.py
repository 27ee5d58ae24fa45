"""The maintenance of a folder."""
