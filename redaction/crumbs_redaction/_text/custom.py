"""A user's own patterns."""

from collections.abc import Iterator
from typing import Any

import re2

from crumbs_redaction._errors import RedactionConfigError
from crumbs_redaction._kinds import Kind
from crumbs_redaction._masks import MASK_BYTES, encode
from crumbs_redaction._text.rule import MaskRange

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


def find_pattern(data: bytes, pattern: Any) -> Iterator[MaskRange]:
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
            yield MaskRange(start, mask.start(), Kind.PASSWORD, "")
            start = mask.end()
        yield MaskRange(start, end, Kind.PASSWORD, "")
