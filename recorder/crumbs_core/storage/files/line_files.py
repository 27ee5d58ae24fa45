"""Reads the lines of a bundle's file or of a ledger's segment."""

import os
from collections.abc import Iterator
from typing import BinaryIO

from crumbs_core.model.lines import Line, parse_lines
from crumbs_core.storage.decoding import PlacedLine, placed_lines

_BUFFER_BYTES = 2**15  # given, so that `open` need not ask whether the file is a terminal


def open_lines(path: str | os.PathLike[str]) -> BinaryIO:
    """Open a file whose lines end at LF only. A symbolic link is not followed."""
    return open(path, "rb", _BUFFER_BYTES, opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW))


def read_lines(path: str | os.PathLike[str], offset: int = 0) -> Iterator[Line]:
    """Yield each line that is not blank, from a byte offset on."""
    with open_lines(path) as file:
        if offset:
            file.seek(offset)
        yield from parse_lines(file)


def read_placed_lines(path: str | os.PathLike[str], offset: int) -> Iterator[PlacedLine]:
    """As `read_lines`, with the offset of each line."""
    with open_lines(path) as file:
        if offset:
            file.seek(offset)
        yield from placed_lines(file, offset)
