"""The store on a local disk: a file per bundle, a ledger of changes, and indexes."""
