"""Compares two replies to one request, and sets aside what differs each time: new ids, tokens, times and masks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from difflib import SequenceMatcher
from itertools import islice
from typing import Any, NamedTuple

from crumbs_core.model.kinds import Http
from crumbs_core.model.repeats import READING_METHODS
from crumbs_mcp._runs.values import ABSENT, child_path, cut_size, is_identifier, last_key, length

_MAX_CHANGES = 200
_MAX_DEPTH = 40
_MAX_TOKENS = 1500
_CONTEXT_TOKENS = 8
_CLOCK_SECONDS, _DAY_SECONDS = 90, 86_400
_SIZE_TOLERANCE = 0.002
_HEADERS = ("content-type", "content-disposition", "location")
_MASK = r"<(?:secret|[a-z_]+:[0-9a-f]{12}|dropped: [a-z ]+)>"
_TIME = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?"
_RANDOM = r"[0-9a-fA-F]{8}-[0-9a-fA-F-]{27}|(?=[A-Za-z_]{0,40}\d)(?=[\d_]{0,40}[A-Za-z])\w{16,}"
_TOKEN = re.compile(
    rf"(?P<mask>{_MASK})|(?P<time>{_TIME})|(?P<random>{_RANDOM})|(?P<duration>\d+(?:\.\d+)? ?ms\b)|\w+|\s+|.", re.S
)
_DIGEST = re.compile(r"<(?P<kind>[a-z_]+):[0-9a-f]{12}>")
_CHANGES_EACH_TIME = re.compile(
    r"(?:request|trace|correlation)_?id|token|nonce|cursor|etag|took|elapsed|latency|uptime|_ms$", re.I
)


class ReplyChange(NamedTuple):
    """A place in the reply, such as `body.total` or `line 3`, with what each reply has there."""

    place: str
    before: Any
    after: Any


@dataclass
class ReplyChanges:
    changes: list[ReplyChange] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    """The places that differ only as they would in any two replies."""
    in_part: bool = False
    """A body was recorded only in part, or only by its size."""


def compare_replies(before: Http, after: Http, *, same_key: bool = False) -> ReplyChanges:
    """Compare the bodies, and the headers that say what a body is or where to go instead.

    `same_key` says that one store masked both, so that masks with different digests stand for different values.
    """
    comparer = _Comparer(before, after, same_key)
    for header in _HEADERS if before.response_headers and after.response_headers else ():
        comparer.compare(header, *(reply.response_headers.get(header, ABSENT) for reply in (before, after)))
    # Some sources, such as OpenTelemetry, record neither headers nor bodies.
    if all(reply.response_headers or reply.has(Http.response_body) for reply in (before, after)):
        old, new = ("" if reply.response_body is None else reply.response_body for reply in (before, after))
        comparer.compare("body", old, new)
    else:
        comparer.found.in_part = True
    return comparer.found


class _Comparer:
    def __init__(self, before: Http, after: Http, same_key: bool) -> None:
        self.found = ReplyChanges()
        self._same_key = same_key
        self._then, self._now = before.ts, after.ts
        self._makes_ids = before.method.upper() not in READING_METHODS

    def compare(self, place: str, old: Any, new: Any, depth: int = 0) -> None:
        if len(self.found.changes) >= _MAX_CHANGES:
            return
        if isinstance(old, dict) and isinstance(new, dict) and depth < _MAX_DEPTH:
            for key in old | new:
                self.compare(child_path(place, key), old.get(key, ABSENT), new.get(key, ABSENT), depth + 1)
        elif isinstance(old, list) and isinstance(new, list) and depth < _MAX_DEPTH:
            if length(old) != length(new):
                self.found.changes.append(ReplyChange(f"the length of {place}", length(old), length(new)))
            else:
                for index, (old_item, new_item) in enumerate(zip(old, new, strict=False)):
                    self.compare(f"{place}[{index}]", old_item, new_item, depth + 1)
        elif old == new and isinstance(old, bool) == isinstance(new, bool):
            is_partial = cut_size(old) or (isinstance(old, str) and old.endswith(" bytes of binary data>"))
            self.found.in_part |= bool(is_partial)
        elif self._is_expected(place, old, new):
            self.found.ignored.append(place)
        elif isinstance(old, str) and isinstance(new, str):
            self._compare_texts(place, old, new)
        else:
            self.found.changes.append(ReplyChange(place, old, new))

    def _is_expected(self, place: str, old: Any, new: Any) -> bool:
        if any(value is ABSENT or value is None or value == "" for value in (old, new)):
            return False
        if any(isinstance(value, str) and _kind(value) == "mask" for value in (old, new)):
            return not self._are_other_values(old, new)
        if not all(type(value) in (int, float, str) for value in (old, new)):
            return False
        if isinstance(old, str) != isinstance(new, str):
            return False
        if _CHANGES_EACH_TIME.search(last_key(place)) or (self._makes_ids and is_identifier(place)):
            return True
        # Times since 1970, in seconds or milliseconds.
        units = () if isinstance(old, str) else (1, 1000)
        return any(1e9 < old / unit < 1e10 and self._follows_clock(old / unit, new / unit) for unit in units)

    def _are_other_values(self, old: Any, new: Any) -> bool:
        before, after = (_DIGEST.fullmatch(one) if isinstance(one, str) else None for one in (old, new))
        return bool(self._same_key and before and after and before["kind"] == after["kind"] and old != new)

    def _follows_clock(self, old: float, new: float, tolerance: float = _CLOCK_SECONDS) -> bool:
        """Whether a time moved on as the clock did, or is that of something that happened between the replies."""
        start, end = sorted((self._then, self._now))
        moved_along = abs((new - old) - (self._now - self._then)) < tolerance
        return moved_along or (old <= start + tolerance and start <= new <= end + tolerance)

    def _compare_texts(self, place: str, old: str, new: str) -> None:
        old_size, new_size = cut_size(old), cut_size(new)
        if old_size and new_size:  # the cuts may fall at different places
            self.found.in_part = True
            if abs(old_size - new_size) > _SIZE_TOLERANCE * old_size * (old[:-60] != new[: len(old) - 60]):
                self.found.changes.append(ReplyChange(f"the size of {place}", old_size, new_size))
            old, new = _shared_start(old, new)
        old_lines, new_lines = old.split("\n"), new.split("\n")
        for line, removed, added in _differing_lines(old_lines, new_lines, are_cut=bool(old_size and new_size)):
            where = place if len(old_lines) == len(new_lines) == 1 else f"{place} line {line}"
            if change := self._first_change(place, removed, added):
                self.found.changes.append(ReplyChange(where, *change))
            else:
                self.found.ignored.append(where)

    def _first_change(self, place: str, old: str, new: str) -> tuple[str, str] | None:
        """Return both texts from a little before the first word that really differs."""
        words = [[token[0] for token in islice(_TOKEN.finditer(text), 20 * _MAX_TOKENS)] for text in (old, new)]
        matcher = SequenceMatcher(None, words[0], words[1], autojunk=len(words[0]) > _MAX_TOKENS)
        for relation, start, end, new_start, new_end in matcher.get_opcodes():
            if relation != "equal" and not self._are_alike(place, words[0][start:end], words[1][new_start:new_end]):
                back = min(_CONTEXT_TOKENS, start, new_start)
                lead = "…" if start > back else ""
                return lead + "".join(words[0][start - back :]), lead + "".join(words[1][new_start - back :])
        return None

    def _are_alike(self, place: str, old: list[str], new: list[str]) -> bool:
        if not old or not new:
            return False
        if any(len(words) == 1 and _kind(words[0]) == "mask" for words in (old, new)):
            return not self._are_other_values("".join(old), "".join(new))
        return len(old) == len(new) and all(self._is_alike(place, *pair) for pair in zip(old, new, strict=True))

    def _is_alike(self, place: str, old: str, new: str) -> bool:
        kind = _kind(old)
        if self._are_other_values(old, new):
            return False
        if kind != _kind(new):
            return "mask" in (kind, _kind(new))
        if kind == "time":
            try:
                old_time, new_time = _seconds(old), _seconds(new)
            except ValueError:
                return False
            if ":" in old:
                return ":" in new and self._follows_clock(old_time, new_time)
            days = self._now // _DAY_SECONDS - self._then // _DAY_SECONDS
            return new_time - old_time == days * _DAY_SECONDS
        is_new_id = self._makes_ids and place.endswith(("location", "url")) and old.isdigit() and new.isdigit()
        return bool(kind) or is_new_id


def _kind(text: str) -> str | None:
    token = _TOKEN.match(text)
    return token.lastgroup if token and token.end() == len(text) else None


def _seconds(text: str) -> float:
    time = datetime.fromisoformat(text)
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def _shared_start(old: str, new: str) -> tuple[str, str]:
    """Return as many whole lines of two cut texts as both have, or else as many words."""
    separator = "\n" if "\n" in old and "\n" in new else " "
    parts = [text.rpartition("<cut: ")[0].split(separator)[:-1] for text in (old, new)]
    shared = min(map(len, parts))
    return separator.join(parts[0][:shared]), separator.join(parts[1][:shared])


def _differing_lines(old: list[str], new: list[str], *, are_cut: bool) -> Iterator[tuple[int, str, str]]:
    """Yield the number of a line in the old text, and what each text has from there."""
    for relation, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if relation == "replace" and end - start == new_end - new_start:
            yield from ((start + at + 1, old[start + at], new[new_start + at]) for at in range(end - start))
        elif are_cut and relation != "replace" and (end, new_end) == (len(old), len(new)):
            continue  # a change further up has moved these lines across the cut
        elif relation != "equal":
            removed, added = (
                "".join(f"{line}\n" for line in side) for side in (old[start:end], new[new_start:new_end])
            )
            yield start + 1, removed, added
