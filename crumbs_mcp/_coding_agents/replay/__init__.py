"""The replay of a coding run: its actions grouped into a few phases, and its plan beside what was done."""
