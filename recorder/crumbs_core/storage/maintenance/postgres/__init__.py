"""The maintenance of a project in PostgreSQL."""
