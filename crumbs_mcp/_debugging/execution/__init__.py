"""What the application's own code did in a run, and which of its functions are suspects."""
