"""The SQLite indexes that answer lists, key lookups and searches, for a folder and for an export alike."""
