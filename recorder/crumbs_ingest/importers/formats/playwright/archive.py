"""A trace's files, read in memory and within limits from its zip file, or from the folder that it was unpacked to."""

import hashlib
import io
import os
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from crumbs_ingest.importers.errors import NotForImport, Refused
from crumbs_ingest.importers.file import MAX_DOCUMENT, ZIP, File, parse_json
from crumbs_ingest.importers.zips import open_zip, read_member
from crumbs_recorder._shared.http import MAX_BODY

_RECORDS = (".trace", ".network", ".stacks")
_SNAPSHOT = b'{"type":"frame-snapshot"'
_FIRST_RECORD = re.compile(rb'\{[^\n]{0,200}"type": ?"(?:context-options|before|action|resource-snapshot)"')


class TraceArchive:
    """`sizes` has each file by its name, and `read` gives a file's first so many bytes."""

    def __init__(self, file: File, sizes: dict[str, int], read: Callable[[str, int], bytes]) -> None:
        self._file = file
        self._sizes = sizes
        self._read = read
        size = sum(size for name, size in sizes.items() if name.endswith(_RECORDS))
        if size > MAX_DOCUMENT:
            raise Refused(f"its records unpack to more than {MAX_DOCUMENT >> 20} MB, the limit for a trace")
        file.allowance.use(("records", file.path), size)

    @cached_property
    def digest(self) -> str:
        """The bundle's id, which is the same whichever file of an unpacked trace was named."""
        if self._file.first_bytes.startswith(ZIP):
            return self._file.digest
        return hashlib.sha256(b"".join(self._whole(name) for name in self.names(".trace"))).hexdigest()[:32]

    def names(self, suffix: str) -> list[str]:
        return sorted(name for name in self._sizes if name.endswith(suffix) and "__MACOSX" not in name)

    def records(self, name: str) -> Iterator[dict[str, Any]]:
        """The objects on a member's lines."""
        for line in io.BytesIO(self._whole(name)):
            if line.isspace():
                continue
            try:
                record = parse_json(line)
            except (ValueError, Refused):
                record = None
            if isinstance(record, dict):
                yield record
            elif not line.startswith(_SNAPSHOT):  # one may be nested too deeply, and no event is lost with it
                self._file.skip("not a whole JSON object")

    def fill(self, content: dict[str, Any] | None, beside: str) -> None:
        """Put the start of a body, which lies in a member of its own, where a HAR entry would have it."""
        if content:
            # Since version 9, an entry names the body's file instead of its digest.
            name = beside[: beside.rfind("/") + 1] + (content.get("_file") or f"resources/{content.get('_sha1')}")
            if name in self._sizes:
                content.update(text=self._read(name, MAX_BODY), _cut_from=self._sizes[name])

    def member(self, name: str, most: int) -> bytes:
        """Nothing if there is no such file, or if it has more than so many bytes."""
        return self._read(name, self._sizes[name]) if self._sizes.get(name, most + 1) <= most else b""

    def _whole(self, name: str) -> bytes:
        return self._read(name, self._sizes[name] + 1)


def is_trace(file: File) -> bool:
    """Whether it is a zip file of one trace, or the records of an unpacked one."""
    if not file.first_bytes.startswith(ZIP):
        return file.name.endswith(_RECORDS) and _FIRST_RECORD.match(file.head) is not None
    with open_zip(file) as zipped:
        traces = [item for item in zipped.infolist() if item.filename.endswith(".trace")]
        return any(_holds_records(zipped, item) for item in traces[:10])


@contextmanager
def open_archive(file: File) -> Iterator[TraceArchive]:
    if file.first_bytes.startswith(ZIP):
        file.is_text = False
        with open_zip(file) as zipped:
            sizes = {item.filename: item.file_size for item in zipped.infolist()}
            yield TraceArchive(file, sizes, lambda name, limit: read_member(zipped, zipped.getinfo(name), limit))
    elif file.on_disk:
        yield _unpacked(file)
    else:
        raise Refused("it is a part of an unpacked Playwright trace; import its trace.zip, or unpack this archive")


def _holds_records(zipped: zipfile.ZipFile, item: zipfile.ZipInfo) -> bool:
    return item.filename == "test.trace" or _FIRST_RECORD.match(read_member(zipped, item, 1000)) is not None


def _unpacked(file: File) -> TraceArchive:
    folder = file.path.parent
    paths = [
        path
        for path in (*folder.iterdir(), *folder.glob("resources/*"), *folder.glob("screencast/*"))
        if path.is_file()
    ]
    sizes = {path.relative_to(folder).as_posix(): os.path.getsize(path) for path in paths if not path.is_symlink()}
    if not file.named and file.name != min((name for name in sizes if name.endswith(".trace")), default=None):
        raise NotForImport("it is imported with the first file of its trace")

    def read(name: str, limit: int) -> bytes:
        with Path(folder, name).open("rb") as stream:
            return stream.read(limit)

    return TraceArchive(file, sizes, read)
