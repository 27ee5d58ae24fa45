"""A trace's zip file, read in memory and within limits. Nothing is unpacked to a disk."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from crumbs_recorder._app.http import MAX_BODY
from crumbs_recorder._importers.file import MAX_DOCUMENT, File, Refused, parse_json

_RECORDS = (".trace", ".network", ".stacks")
_PICTURES = (b'{"type":"frame-snapshot"', b'{"type":"screencast-frame"')


class Archive:
    def __init__(self, zipped: zipfile.ZipFile, file: File) -> None:
        self._zipped = zipped
        self._file = file
        # No member yields more than the size that it declares.
        if sum(item.file_size for item in zipped.infolist() if item.filename.endswith(_RECORDS)) > MAX_DOCUMENT:
            raise Refused(f"its records unpack to more than {MAX_DOCUMENT >> 20} MB, the limit for a trace")

    def names(self, suffix: str) -> list[str]:
        return sorted(name for name in self._zipped.namelist() if name.endswith(suffix) and "__MACOSX" not in name)

    def records(self, name: str) -> Iterator[dict[str, Any]]:
        """The objects on a member's lines, without the snapshots of the page."""
        with self._zipped.open(name) as member:
            for line in member:
                if line.isspace() or line.startswith(_PICTURES):
                    continue
                try:
                    record = parse_json(line)
                except ValueError:
                    record = None
                if isinstance(record, dict):
                    yield record
                else:
                    self._file.skip("not a whole JSON object")

    def fill(self, content: dict[str, Any] | None, beside: str) -> None:
        """Put the start of a body, which lies in a member of its own, where a HAR entry would have it."""
        if content and (digest := content.get("_sha1")):
            try:
                item = self._zipped.getinfo(f"{beside[: beside.rfind('/') + 1]}resources/{digest}")
            except KeyError:
                return
            with self._zipped.open(item) as member:
                content.update(text=member.read(MAX_BODY), _cut_from=item.file_size)


@contextmanager
def open_archive(file: File) -> Iterator[Archive]:
    with file.open() as stream:
        plain = isinstance(getattr(stream, "raw", None), io.FileIO)
        try:
            with zipfile.ZipFile(stream if plain else io.BytesIO(file.read())) as zipped:
                if any(item.flag_bits & 1 or item.compress_type not in (0, 8) for item in zipped.infolist()):
                    raise Refused("it is a zip file that is encrypted or packed in an unusual way")
                yield Archive(zipped, file)
        except (zipfile.BadZipFile, NotImplementedError) as error:
            raise Refused(f"it is a zip file that is broken or cut short ({error})") from error
