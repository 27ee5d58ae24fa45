"""One file for each command that is no question, with a click `command`."""
