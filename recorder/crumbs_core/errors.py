"""Errors whose message is written for the user: it names the cause and the next step."""

from crumbs_recorder._shared.errors import CrumbsError, StoreError

__all__ = ["CrumbsError", "NewerFormat", "StoreError"]


class NewerFormat(CrumbsError):
    """A line was written by a later release, in a format that this one does not know."""
