"""The one path by which events are stored: enrich, redact, append."""
