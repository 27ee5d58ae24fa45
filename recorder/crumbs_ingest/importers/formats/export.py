"""The zip files that `crumbs export` writes. Their bundles are sealed already, so they are taken whole."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from crumbs_ingest.importers.file import ZIP, File, Refused
from crumbs_ingest.importers.zips import open_zip
from crumbs_ingest.pipeline.pipeline import Pipeline

if TYPE_CHECKING:
    from crumbs_ingest.pipeline.receiving import Received

NAME = "Crumbs export"
ORDER = 4

_FIRST_NAME = 30  # where a zip file names its first member
_OWN_NAMES = {"manifest.json", "summary.md"}


def recognise(file: File) -> bool:
    """By the names of its members or, if it is cut short, by that of the first. Bundles alone are a store's copy."""
    if not file.first_bytes.startswith(ZIP):
        return False
    try:
        with open_zip(file) as zipped:
            names = set(zipped.namelist())
    except Refused:
        return file.first_bytes.startswith((b"manifest.json", b"summary.md"), _FIRST_NAME)
    others = names - _OWN_NAMES
    return names >= _OWN_NAMES or (
        others != names and all(name.startswith(("bundles/", "attachments/")) for name in others)
    )


def take(file: File, pipeline: Callable[[], Pipeline]) -> "Received":
    """The pipeline is asked for only once the file has been checked, since that makes the store."""
    from crumbs_core.storage.archive import BadArchive, unpack  # pydantic, which no other import needs
    from crumbs_ingest.pipeline.receiving import receive

    try:
        archive = unpack(file.read_bytes())
        return receive(pipeline(), archive)
    except BadArchive as error:
        raise Refused(str(error)) from error
