"""MongoDB's commands as queries, and its documents as rows."""
