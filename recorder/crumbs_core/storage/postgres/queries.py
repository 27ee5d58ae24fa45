"""What a search asks for, as a tree of words that both PostgreSQL and a chunk's own text can be tested against."""

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from operator import and_, or_
from typing import NamedTuple

from crumbs_core.model.event import Event
from crumbs_core.storage.index.fts_syntax import phrases_of
from crumbs_core.storage.index.fulltext import start_of_forms
from crumbs_core.storage.postgres import terms
from crumbs_core.storage.words import Word, stem

_EVERY_PLACE = (1 << terms.MAX_EVENTS) - 1
_MOST_ASKED = 12
"""The index is asked for no more of the words that must all be there. The others are tested on what it finds."""


class Words(NamedTuple):
    """Words that follow each other, or the beginning of one."""

    words: tuple[bytes, ...]
    is_prefix: bool = False


class Group(NamedTuple):
    """All of its parts are needed, or any of them."""

    parts: tuple["Query", ...]
    needs_all: bool


Query = Words | Group


def text_query(wanted: list[str], masks: list[list[str]]) -> Query:
    """Return the query for all of some terms, of which each may be masked."""
    return _group(map(_term, wanted, masks), needs_all=True)


def word_query(word: Word) -> Query:
    """Return the query for a word, its masks, and the words that have its stem."""
    forms: list[Query] = [_term(word.text, word.masks)]
    if start_of_forms(word.text):
        root = stem(word.text)
        forms.append(Words((terms.stem_term(root),)))
        if stem(root) == root:
            forms.append(_phrase(root))
    return _group(forms, needs_all=False)


def tsquery(query: Query, project: int) -> str:
    """Return a `tsquery` for the chunks in which one event has the words, in whatever order."""
    return f"'{terms.project_term(project).decode()}' & ('{terms.UNINDEXED.decode()}' | {_expression(query)})"


def stored_terms(query: Query) -> list[str]:
    """Return the terms whose places `places_of` needs."""
    return list({terms.stored_term(word).decode() for leaf in _leaves(query) for word in leaf.words})


def places_of(query: Query, places: Mapping[bytes, int]) -> tuple[int, int]:
    """Return as bits the places of the events that may match, and of those that do. `places` has those of each term."""
    if isinstance(query, Group):
        possible, certain = zip(*(places_of(part, places) for part in query.parts), strict=True)
        combine = and_ if query.needs_all else or_
        return reduce(combine, possible), reduce(combine, certain)
    if query.is_prefix or terms.UNINDEXED in places:
        return _EVERY_PLACE, 0
    having = reduce(and_, (places.get(terms.stored_term(word), 0) for word in query.words or [b""]))
    return having, having if len(query.words) == 1 else 0


def matches(query: Query, event: Event) -> bool:
    words = terms.words_of(event)
    stems = {term for _, term in terms.stem_terms(set(words))}
    return _is_in(query, b" ".join([b"", *words, *stems, b""]))


def _is_in(query: Query, text: bytes) -> bool:
    if isinstance(query, Group):
        return (all if query.needs_all else any)(_is_in(part, text) for part in query.parts)
    return bool(query.words) and b" %b%b" % (b" ".join(query.words), b"" if query.is_prefix else b" ") in text


def _term(term: str, masks: Iterable[str]) -> Query:
    parts = (_group((_phrase(*form) for form in forms), needs_all=False) for forms in phrases_of(term))
    return _group([_group(parts, needs_all=True), *map(_phrase, masks)], needs_all=False)


def _phrase(text: str, is_prefix: bool = False) -> Words:
    words = tuple(terms.words_in(text))
    return Words(words, is_prefix and bool(words))


def _group(parts: Iterable[Query], *, needs_all: bool) -> Query:
    distinct = tuple(dict.fromkeys(parts))
    return Group(distinct, needs_all) if len(distinct) > 1 else distinct[0] if distinct else Words(())


def _leaves(query: Query) -> Iterator[Words]:
    if isinstance(query, Words):
        yield query
    else:
        for part in query.parts:
            yield from _leaves(part)


def _expression(query: Query) -> str:
    """A position is an event, so `<0>`, a distance of nothing, means "in the same event"."""
    if isinstance(query, Words):
        longest = sorted(dict.fromkeys(query.words or [b"#"]), key=len, reverse=True)
        parts = [f"'{terms.stored_term(word).decode()}'{':*' * query.is_prefix}" for word in longest]
    else:
        parts = list(map(_expression, query.parts))
        if not query.needs_all:
            return f"({' | '.join(parts)})"
    return f"({' <0> '.join(parts[:_MOST_ASKED])})"
