"""What writers and readers share: the event model, storage and parsers. The whole package is private."""
