"""From a bundle to findings. Nothing here asks where an event came from, or knows any application's names."""
