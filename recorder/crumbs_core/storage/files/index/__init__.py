"""SQLite caches over the bundles. Each follows the ledger, and can be deleted at any time."""
