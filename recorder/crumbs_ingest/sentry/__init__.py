"""What Sentry's SDKs send, as Crumbs events. Nothing here reads a file or a request."""
