"""Where a failure stands: how often it happened, and what has happened since."""
