"""Keeps a store within its limits of size and age."""
