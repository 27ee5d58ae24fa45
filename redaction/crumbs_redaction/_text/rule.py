"""What all detectors share."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import re2

from crumbs_redaction._fields import FieldNames
from crumbs_redaction._kinds import Kind

QUOTE = r"""(?:\\{0,63}["'`])"""
COLOUR = r"(?:\x1b\[[0-9;]{0,12}[mK])"


class MaskRange(NamedTuple):
    """A part of the text to mask."""

    start: int
    end: int
    kind: Kind
    value: str  # as the application saw it, without the text's escapes
    remember: bool = False  # only its key gave it away
    quote: bytes = b""  # goes around the mask, where a number in JSON becomes a string


Hits = Iterator[tuple[int, int]]
Find = Callable[[bytes, Hits, FieldNames], Iterator[MaskRange]]


class TextRule(NamedTuple):
    """A gate, as an RE2 pattern, and the function that looks closer wherever it matches.

    To keep the time linear, `find` either reads a bounded stretch for each hit or skips the hits in what it has read.
    """

    gate: str
    find: Find


def byte_options() -> Any:
    """Return RE2's options for matching bytes one by one, silently."""
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.log_errors = False
    options.never_capture = True
    options.max_mem = 32 << 20
    return options


def before(data: bytes, position: int, length: int) -> bytes:
    """Return up to `length` bytes that end at `position`."""
    return data[max(0, position - length) : position]


def text_of(data: bytes) -> str:
    """Decode a slice, which may begin or end inside a character."""
    return data.decode("utf-8", "replace")
