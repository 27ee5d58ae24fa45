"""What the integrations of Redis and of Django's cache share."""
