"""The zip files that `crumbs export` writes. Their bundles are sealed already, so they are taken whole."""

import io
import zipfile
from collections.abc import Callable
from typing import TYPE_CHECKING

from crumbs_recorder._importers.file import File, Refused
from crumbs_recorder._store.writer import Writer

if TYPE_CHECKING:
    from crumbs_recorder._store.receiving import Receipt

NAME = "Crumbs export"
ORDER = 4

_FIRST_NAME = 30  # where a zip file names its first member


def recognise(file: File) -> bool:
    """By its first member, so that one that is cut short is known, or by any, if it was packed anew."""
    if not file.head.startswith(b"PK\x03\x04"):
        return False
    if file.head.startswith((b"manifest.json", b"summary.md", b"bundles/"), _FIRST_NAME):
        return True
    try:
        with file.open() as stream, zipfile.ZipFile(stream) as zipped:
            return {"manifest.json", "summary.md"} <= set(zipped.namelist())
    except (zipfile.BadZipFile, io.UnsupportedOperation, NotImplementedError):
        return False


def take(file: File, writer: Callable[[], Writer]) -> "Receipt":
    """The writer is asked for only once the file has been checked, since that makes the store."""
    from crumbs_recorder._format.archive import BadArchive, unpack  # pydantic, which no other import needs
    from crumbs_recorder._store.receiving import receive

    try:
        archive = unpack(file.read())
        return receive(writer(), archive)
    except BadArchive as error:
        raise Refused(str(error)) from error
