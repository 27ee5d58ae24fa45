"""From OpenTelemetry's spans and log records to events."""
