"""Sentry's error events as Crumbs events. Nothing here reads a file or a request."""
