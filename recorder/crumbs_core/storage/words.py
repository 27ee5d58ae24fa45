"""What a search means in any store: the terms of a query, and the text of an event that they are looked for in."""

import re
from typing import Any

import orjson

from crumbs_core.model.event import Event

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_TERM = re.compile(r'"([^"]+)"|(\S+)')
_MAX_MASKED_TERMS = 12
_MAX_TERMS_IN_NAME = 5


def terms(query: str) -> list[str]:
    """Return the words and "quoted phrases" of a query that have a letter or a digit."""
    found = (phrase or word for phrase, word in _TERM.findall(query))
    return [term for term in found if any(map(str.isalnum, term))]


def masks_by_term(terms: list[str], key: str | None) -> list[list[str]]:
    """Return for each term the masks that may stand in its place, so that a search finds a masked name or address.

    A name may be any few terms in a row. An address is one quoted phrase, or the whole query.
    """
    # Importing the package compiles its patterns, which takes 0.1 s that most questions can spare.
    from crumbs_redaction._kinds import Kind
    from crumbs_redaction._masks import encode, make_mask

    masks: list[list[str]] = [[] for _ in terms]
    if not key or len(terms) > _MAX_MASKED_TERMS:
        return masks
    for start in range(len(terms)):
        for stop in range(start + 1, len(terms) + 1):
            kinds = [Kind.NAME] if stop - start <= _MAX_TERMS_IN_NAME else []
            if stop - start in (1, len(terms)):
                kinds.append(Kind.ADDRESS)
            found = [make_mask(encode(key), kind, " ".join(terms[start:stop])) for kind in kinds]
            for position in range(start, stop):
                masks[position] += found
    return masks


def event_text(event: Event) -> str:
    """Return all that a search looks at in an event: its name, and the keys and values of its data."""
    data = orjson.dumps(event.data)
    text = _flatten(event.data) if b"\\" in data else data.decode()  # a JSON escape would join the word after it
    text = f"{event.name} {event.record.get('alias', '')} {text}"
    return _COLOUR.sub(" ", text) if "\x1b" in text else text


def _flatten(data: dict[str, Any]) -> str:
    parts: list[str] = []
    pending: list[Any] = [data]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            parts.append(value)
        elif isinstance(value, dict):
            pending += reversed([part for pair in value.items() for part in pair])
        elif isinstance(value, list):
            pending += reversed(value)
        else:
            parts.append(orjson.dumps(value).decode())
    return " ".join(parts)
