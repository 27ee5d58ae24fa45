"""Requests to language models and their replies, as the items of a conversation."""
