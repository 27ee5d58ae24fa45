"""`crumbs resume`: the vendor's command for a run, and what has changed since the run ended."""
