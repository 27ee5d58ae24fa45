"""A solar co-operative's sites, inverters and members."""
