"""Exports bundles as a file for a ticket, or as the page behind a shared link."""
