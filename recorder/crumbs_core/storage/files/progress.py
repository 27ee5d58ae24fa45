"""Reads a bundle's file for an index, from where the last reading stopped."""

import os
from contextlib import suppress
from typing import NamedTuple

from crumbs_core.errors import NewerFormat
from crumbs_core.model.lines import Line, parse_line
from crumbs_core.storage.decoding import decode_event
from crumbs_core.storage.files.line_files import read_some_lines
from crumbs_core.storage.index.base import PlacedEvent

_ENDING_BYTES = 80  # they hold the last line's hash


class Progress(NamedTuple):
    """How far a bundle's file has been read. The defaults are for one that has not been read at all."""

    offset: int = 0
    ending: bytes = b""
    """The bytes before `offset`. They tell a file that has grown from one that was replaced."""
    size: int | None = None
    """None until the file has been read to its end."""
    modified: int = 0
    problem: str | None = None

    def still_holds(self, path: str) -> bool:
        try:
            status = os.stat(path)
        except OSError:
            return False
        edited = status.st_size == self.size and status.st_mtime_ns != self.modified
        return not edited and _bytes_before(path, self.offset) == self.ending


def read_on(bundle_id: str, path: str, before: Progress) -> tuple[list[PlacedEvent], Progress] | None:
    """Return the events on the next whole lines, and how far those reach. None if there is no such file."""
    offset, ending, _, _, problem = before
    events, last = [], b""
    try:
        lines, status, finished = read_some_lines(path, offset)
        for raw in lines:
            line = Line(raw, parse_line(raw))
            if event := decode_event(bundle_id, line):
                events.append((offset, event))
            elif line.torn:
                break
            elif not raw.isspace():
                problem = f"Bundle {bundle_id} has damaged lines, which are skipped. Its summary says which."
            offset, last = offset + len(raw), raw
    except NewerFormat as error:
        return _unread(path, before, str(error))
    except OSError as error:
        reason = f"Bundle {bundle_id} cannot be read: {error.strerror}. Check the file's permissions."
        return _unread(path, before, reason)
    if last:
        ending = last[-_ENDING_BYTES:] if len(last) >= _ENDING_BYTES else _bytes_before(path, offset)
    return events, Progress(offset, ending, status.st_size if finished else None, status.st_mtime_ns, problem)


def _unread(path: str, before: Progress, problem: str) -> tuple[list[PlacedEvent], Progress] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return [], Progress(before.offset, before.ending, status.st_size, status.st_mtime_ns, problem)


def _bytes_before(path: str, offset: int) -> bytes:
    with suppress(OSError), open(path, "rb") as file:
        file.seek(max(0, offset - _ENDING_BYTES))
        return file.read(min(offset, _ENDING_BYTES))
    return b""
