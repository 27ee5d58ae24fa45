"""Zip and tar files, whose members are imported like the files of a folder. Nothing is unpacked to a disk."""

import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from crumbs_ingest.importers.errors import Refused, UnknownFormat
from crumbs_ingest.importers.file import MAX_DOCUMENT, ZIP, File
from crumbs_ingest.importers.members import NOT_ENTERED, Member, Tree
from crumbs_ingest.importers.zips import open_zip, read_member

ORDER = 12

MAX_MEMBERS = 100_000
_TAR_MAGIC_AT = 257
_OTHER_PACKINGS = {b"7z\xbc\xaf\x27\x1c": "7-Zip", b"Rar!\x1a\x07": "RAR", b"\x04\x22\x4d\x18": "LZ4"}


class _Entry(NamedTuple):
    name: str
    size: int
    read: Callable[[], bytes]


def recognise(file: File) -> bool:
    for magic, packing in _OTHER_PACKINGS.items():
        if file.first_bytes.startswith(magic):
            raise Refused(f"it is packed with {packing}, which Crumbs does not read; unpack it first")
    return file.first_bytes.startswith(ZIP) or is_tar(file)


def is_tar(file: File) -> bool:
    """Whether the content, once it is decompressed, opens with the header of a tar file's member."""
    return file.first_bytes.startswith((b"ustar\0", b"ustar  \0"), _TAR_MAGIC_AT)


def tree(file: File) -> Tree:
    """Check the whole archive against the limits before any of it is imported."""
    entries = partial(_tar_entries if is_tar(file) else _zip_entries, file)
    paths, size = [], 0
    for count, entry in enumerate(entries(), 1):
        if count > MAX_MEMBERS:
            raise _too_many()
        file.allowance.use(("members", file.path), size := size + entry.size)
        if path := _path(file, entry):
            paths.append(path)
    if file.path / "[Content_Types].xml" in paths or file.path / "META-INF" / "manifest.xml" in paths:
        raise UnknownFormat("it is a spreadsheet or another office document; save the sheet with the log as CSV")

    def members() -> Iterator[Member]:
        for entry in entries():
            file.allowance.check()
            if path := _path(file, entry):
                yield Member(path, partial(_open, file, entry, path, file.named and len(paths) == 1))

    return Tree(file.path, paths, members)


def _path(archive: File, entry: _Entry) -> Path | None:
    """A path below the archive's own, so that it can never be that of a file on the disk."""
    parts = [part for part in entry.name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    if not parts or NOT_ENTERED.intersection(parts) or parts[-1].startswith("._"):  # macOS adds the last kind
        return None
    return archive.path.joinpath(*parts)


def _open(archive: File, entry: _Entry, path: Path, named: bool) -> File:
    if entry.size > MAX_DOCUMENT:
        raise Refused(f"it is larger than {MAX_DOCUMENT >> 20} MB, the limit for a file in an archive; unpack it first")
    return File(path, named=named, content=entry.read(), allowance=archive.allowance)


def _too_many() -> Refused:
    return Refused(f"it holds more than {MAX_MEMBERS:,} files; unpack it first")


def _zip_entries(file: File) -> Iterator[_Entry]:
    with open_zip(file) as zipped:
        items: list[zipfile.ZipInfo] = sorted(zipped.infolist(), key=lambda item: item.filename)
        for item in items:
            if not (item.filename.endswith(("/", "\\")) or stat.S_ISLNK(item.external_attr >> 16)):
                yield _Entry(item.filename, item.file_size, partial(read_member, zipped, item, item.file_size + 1))


def _tar_entries(file: File) -> Iterator[_Entry]:
    try:
        with file.open_bytes() as stream, tarfile.open(fileobj=stream, mode="r:" if stream.seekable() else "r|") as tar:
            for count, item in enumerate(tar, 1):
                if count > 2 * MAX_MEMBERS:  # folders and links count too, since the library keeps each header
                    raise _too_many()
                if item.isfile() and (member := tar.extractfile(item)):
                    yield _Entry(item.name, item.size, member.read)
    except tarfile.TarError as error:
        raise Refused(f"its tar data is broken or cut short ({error})") from error
