"""One file per command, with a click `command`. Only the one that runs is imported."""
