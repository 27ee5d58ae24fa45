"""The part of an event that shows why it matches a search."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from crumbs_core.model.event import Event
from crumbs_core.storage.words import folded
from crumbs_mcp._escaping import one_line

_BEFORE, _AFTER = 50, 110


def snippet(event: Event, sought: Iterable[str]) -> str:
    """The text around the first match, in the value that has the most of what was sought."""
    wanted = [re.compile(r"[\W_]*".join(map(re.escape, re.findall(r"[^\W_]+", folded(term))))) for term in sought]
    best, best_rank = (event.name, 0), (0, False)
    for key, text in (*_leaves(event.data, ""), ("", event.name)):
        label = f"{key}: " if key else ""
        plain = folded(label + text)
        places = [found.start() for pattern in wanted if (found := pattern.search(plain))]
        rank = (len(places), any(pattern.search(plain, len(label)) for pattern in wanted))
        if rank > best_rank:
            best, best_rank = (label + text, min(places)), rank
    text, place = best
    start, end = max(0, place - _BEFORE), place + _AFTER
    return ("…" if start else "") + one_line(" ".join(text[start:end].split())) + ("…" if end < len(text) else "")


def _leaves(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for inner, item in value.items():
            yield from _leaves(item, inner)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, key)
    else:
        yield key, "null" if value is None else str(value)
