"""An AI agent's run, as its detectors and its section see it."""
