"""Records the application's own code: exceptions, frames, the functions that ran and the settings they read."""
