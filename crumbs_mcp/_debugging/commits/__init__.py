"""Change: the commits that touch code which a run ran."""
