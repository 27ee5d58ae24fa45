"""Many runs against many: what changed, how surely, and since when."""
