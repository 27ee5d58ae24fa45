"""From a path that a user gave to the store behind it."""

import os

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.files.layout import Store


def open_store(path: str | os.PathLike[str] | None) -> Store:
    """A folder, or a file from `crumbs export`. Raises `CrumbsError`."""
    store = Store(path)
    if store.path.suffix.lower() != ".zip" or os.path.isdir(store.path):
        return store
    if not os.path.isfile(store.path):
        raise CrumbsError(f"There is no file {store.path}. Check the path of the export.")
    from crumbs_mcp._admin.export.attachment import Attachment

    return Attachment.read(store.path)
