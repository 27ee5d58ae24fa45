"""The administration interface: audit, erase, prune, share and receive.

`opening.maintenance_of` gives a store's `Maintenance`, which deals in ids and plain data. What is the same for every
kind of store is here, and each kind has a folder or a file for the rest.
"""
