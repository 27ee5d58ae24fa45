"""Errors whose message is written for the user: it names the cause and the next step."""


class CrumbsError(Exception):
    """Bad input, or a store that cannot be used. The message can be shown as it stands."""


class StoreError(CrumbsError):
    """The store cannot be written or read."""


class NewerFormat(CrumbsError):
    """A line was written by a later release, in a format that this one does not know."""
