"""Queues events, and sends them to the helper process in batches."""
