"""Reads the lines of a bundle's file or of a ledger's segment."""

import io
import os
from collections.abc import Iterator
from typing import BinaryIO

from crumbs_core.model.lines import Line, parse_lines
from crumbs_core.storage.decoding import PlacedLine, placed_lines

_BUFFER_BYTES = 2**15  # given, so that `open` need not ask whether the file is a terminal
_BYTES_AT_ONCE = 2**20


def open_lines(path: str | os.PathLike[str]) -> BinaryIO:
    """Open a file whose lines end at LF only. A symbolic link is not followed."""
    return open(path, "rb", _BUFFER_BYTES, opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW))


def read_lines(path: str | os.PathLike[str], offset: int = 0) -> Iterator[Line]:
    """Yield each line that is not blank, from a byte offset on."""
    with open_lines(path) as file:
        if offset:
            file.seek(offset)
        yield from parse_lines(file)


def read_some_lines(path: str, offset: int) -> tuple[list[bytes], os.stat_result, bool]:
    """Return about a megabyte of lines from an offset on, the file's status before, and whether they are its last."""
    file = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    try:  # most bundles are small, and a file object would cost more than reading them does
        status = os.fstat(file)
        if (rest := status.st_size - offset) <= _BYTES_AT_ONCE:
            return io.BytesIO(os.pread(file, max(rest, 0), offset)).readlines(), status, True
        with open(file, "rb", _BUFFER_BYTES, closefd=False) as stream:
            stream.seek(offset)
            lines = stream.readlines(_BYTES_AT_ONCE)
            cut = next(
                (at for at, line in enumerate(lines, 1) if not line.endswith(b"\n")), None
            )  # it is being written
            return lines[:cut], status, cut is not None or not lines or stream.tell() >= status.st_size
    finally:
        os.close(file)


def read_placed_lines(path: str | os.PathLike[str], offset: int) -> Iterator[PlacedLine]:
    """As `read_lines`, with the offset of each line."""
    with open_lines(path) as file:
        if offset:
            file.seek(offset)
        yield from placed_lines(file, offset)
