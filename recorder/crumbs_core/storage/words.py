"""What a search means in any store: the terms of a query, and the text of an event that they are looked for in."""

import re
import unicodedata
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from crumbs_core.model.event import Event
from crumbs_core.model.huge_bundles import Selection

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_TERM = re.compile(r'"([^"]+)"|(\S+)')
_PUNCTUATION = " \"'`.,;:!?()[]{}<>*\u201c\u201d\u2018\u00ab\u00bb"
_MAX_TERMS_IN_VALUE = 12
_FEWEST_DIGITS = 6
_MAX_TERMS_IN_NAME = 5


class Word(NamedTuple):
    """A term that is looked for by itself. If it has only letters, every word with its stem counts too."""

    text: str
    masks: tuple[str, ...] = ()


def terms(query: str) -> list[str]:
    """Return the words and "quoted phrases" of a query that have a letter or a digit."""
    found = (phrase or word for phrase, word in _TERM.findall(query))
    return [term for term in found if any(map(str.isalnum, term))]


def masks_by_term(terms: list[str], key: str | None) -> list[list[str]]:
    """Return for each term the masks that may stand in its place, so that a search finds a masked personal value.

    A value may be any few terms in a row. The field that held it decided its kind, so each kind that fits is tried.
    """
    # Importing the package compiles its patterns, which takes 0.1 s that most questions can spare.
    from crumbs_redaction._kinds import Kind
    from crumbs_redaction._masks import encode, make_mask

    masks: list[list[str]] = [[] for _ in terms]
    if not key:
        return masks
    for start in range(len(terms)):
        for stop in range(start + 1, min(start + _MAX_TERMS_IN_VALUE, len(terms)) + 1):
            text = " ".join(terms[start:stop])
            kinds = _possible_kinds(terms[start:stop], is_sentence=len(terms) > _MAX_TERMS_IN_VALUE)
            spellings = dict.fromkeys([text, bare(text).removeprefix("mailto:").removesuffix("'s")])
            found = [make_mask(encode(key), Kind(kind), spelling) for kind in kinds for spelling in spellings]
            for position in range(start, stop):
                masks[position] += found
    return masks


def bare(term: str) -> str:
    """Return a term without the punctuation of the sentence around it."""
    return term.replace("\u2019", "'").strip(_PUNCTUATION)


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """Return what a word's English forms have in common: `export` for `Exported` and `exports`."""
    from snowballstemmer import stemmer

    return str(stemmer("english").stemWord(folded(word)))


def folded(text: str) -> str:
    """Return a text in lower case and without accents, as the index holds it."""
    if text.isascii():
        return text.lower()
    return "".join(unicodedata.normalize("NFD", letter)[0].lower()[0] for letter in text)


def _possible_kinds(terms: list[str], *, is_sentence: bool) -> list[str]:
    """In a long text, a name or an address of several words is looked for only where it has capitals or a number."""
    text = " ".join(terms)
    kinds = ["email"] if len(terms) == 1 and "@" in text else []
    has_numbers = [any(map(str.isdigit, term)) for term in terms]
    if sum(map(str.isdigit, text)) >= _FEWEST_DIGITS and has_numbers[-1] and (has_numbers[0] or terms[0].isupper()):
        kinds += ["phone", "card", "iban", "account", "national_id", "birth_date"]
    if is_sentence and len(terms) > 2 and (terms[0].islower() or terms[-1].islower()):
        return kinds
    return [*kinds, "address", *["name"] * (len(terms) <= _MAX_TERMS_IN_NAME)]


def event_text(event: Event) -> str:
    """Return all that a search looks at in an event: its name, and the keys and values of its data."""
    data = orjson.dumps(event.data)
    text = _flatten(event.data) if b"\\" in data else data.decode()  # a JSON escape would join the word after it
    text = f"{event.name} {event.record.get('alias', '')} {text}"
    return _COLOUR.sub(" ", text) if "\x1b" in text else text


def is_selected(event: Event, selection: Selection) -> bool:
    """Whether an event is of a selection's kinds, and has its words anywhere in its text."""
    if not selection.allows(event.kind):
        return False
    text = event_text(event).casefold() if selection.words else ""
    return all(word in text for word in selection.words)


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
