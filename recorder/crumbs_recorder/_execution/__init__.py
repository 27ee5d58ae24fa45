"""Records the application's own code: exceptions, the functions that ran and the settings they read."""
