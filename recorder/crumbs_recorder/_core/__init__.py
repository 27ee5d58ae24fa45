"""The public functions, and what every integration builds on: spans, snapshots, patching and the guard."""
