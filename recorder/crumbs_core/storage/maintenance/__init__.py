"""The administration interface: audit, erase, prune, share and receive.

Each function takes a `Store`, and deals in ids and plain data. Its callers know nothing of the store's files.
"""
