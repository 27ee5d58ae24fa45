"""A user's own patterns, and names in free text."""

import re
from collections.abc import Iterator
from typing import Any

import re2

from crumbs_redaction._errors import RedactionConfigError
from crumbs_redaction._kinds import Kind
from crumbs_redaction._masks import MASK_BYTES, decode, encode
from crumbs_redaction._presidio import NameFinder
from crumbs_redaction._text.rule import Span

_WINDOW = 4096


def compile_pattern(pattern: str) -> Any:
    """Compile a user's pattern with RE2, which cannot backtrack."""
    options = re2.Options()
    options.log_errors = False
    try:
        compiled = re2.compile(encode(pattern), options)
    except re2.error as error:
        reason = error.args[0].decode("utf-8", "replace")
        raise RedactionConfigError(
            f"patterns: {pattern!r} is not valid: {reason}. Patterns use RE2's syntax, "
            "which has no look-around and no back-references."
        ) from error
    if compiled.fullmatch(b""):
        raise RedactionConfigError(f"patterns: {pattern!r} matches empty text. Make it need at least one character.")
    return compiled


def find_pattern(data: bytes, pattern: Any) -> Iterator[Span]:
    """Yield the matches of a user's pattern, or of its group named `secret`."""
    group = pattern.groupindex.get(b"secret", 0)
    position, window = 0, _WINDOW
    # A search may read to the end of the text before it settles for a short match, so the window grows only on need.
    while position < len(data):
        stop = min(len(data), position + window)
        match = pattern.search(data, position, stop)
        if stop < len(data) and (not match or match.end() > stop - _WINDOW // 2):
            window *= 2
            continue
        if not match:
            return
        position, window = max(match.end(), position + 1), _WINDOW
        start, end = match.span(group)
        for mask in MASK_BYTES.finditer(data, start, end):
            yield Span(start, mask.start(), Kind.PASSWORD, "")
            start = mask.end()
        yield Span(start, end, Kind.PASSWORD, "")


_CHUNK = re.compile(r"[^\ud800-\udfff]{1,4000}(?:\s|\Z)|[^\ud800-\udfff]{1,4000}")
_CAPITALIZED = re.compile(r"[^\W\d_a-z][^\W\d_A-Z]")
_NAME = re.compile(r"[^\W\d_a-z](?:[^\W\d_]|[ .'’-])+")


def find_names(data: bytes, finder: NameFinder) -> Iterator[Span]:
    """Yield people's names in running text."""
    text = decode(data)
    characters = offset = 0
    for chunk in _CHUNK.finditer(text):
        if " " not in chunk[0] or not _CAPITALIZED.search(chunk[0]):
            continue
        for start, end in finder.find(chunk[0]):
            name = chunk[0][start:end]
            if _NAME.fullmatch(name) and not re.search(r"[a-z]{3}[A-Z]|\.[a-z]", name):  # not an identifier
                offset += len(encode(text[characters : chunk.start() + start]))
                characters = chunk.start() + start
                yield Span(offset, offset + len(encode(name)), Kind.NAME, name)
