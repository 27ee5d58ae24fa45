"""The errors that the recorder can meet as it starts. `crumbs_core.errors` has the rest."""


class CrumbsError(Exception):
    """Bad input, or a store that cannot be used. The message can be shown as it stands."""


class StoreError(CrumbsError):
    """The store cannot be written or read."""
