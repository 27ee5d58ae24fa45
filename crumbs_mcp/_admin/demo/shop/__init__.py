"""A shop on the standard library's WSGI server and SQLite. It imports nothing else but the recorder."""
