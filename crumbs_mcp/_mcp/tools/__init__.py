"""One file per tool, with a function of the same name. Its docstring and annotations are what the agent sees."""
