"""Bundles as they are read: tolerant of damage, and of whatever a user has logged."""
