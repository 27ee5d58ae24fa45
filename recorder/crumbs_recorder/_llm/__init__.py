"""What all sources of model calls share. `items`, `replies` and `threads` also serve OTLP and the chat importer."""
