"""What commands do to a store or a machine: export, share, verify, forget, prune and setup."""
