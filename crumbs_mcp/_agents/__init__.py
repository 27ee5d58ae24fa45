"""What goes wrong in an AI agent's run, and the part of a summary that tells the run."""
