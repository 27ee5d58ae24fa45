"""Masks the variables of one call by their names and their own text, whatever else the run holds."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson

from crumbs_redaction._calls.copies import content_of, fragment_of, is_placeholder, spelled_by
from crumbs_redaction._calls.names import Purpose, field_looked_up, implied_kinds, is_value_of
from crumbs_redaction._kinds import Kind
from crumbs_redaction._statement import Columns
from crumbs_redaction._verdicts import Verdicts
from crumbs_redaction._walk import Walk

SHORTEST_NUMBER = 1000
"""A smaller number that equals a secret is a coincidence."""
_MAX_CACHED_BYTES = 4 * 2**20


class Found(NamedTuple):
    """A value that was masked."""

    value: str
    kind: Kind
    mask: str
    is_guess: bool  # only the function's name or another argument gave it away


@dataclass(eq=False, slots=True)
class Judgement:
    """What is known of some variables. Calls with equal values share one, so nothing in it may be changed."""

    masked: dict[str, Any]
    is_changed: bool
    found: list[Found]
    texts: set[str]  # all that is left to read in `masked`
    fragments: list[tuple[str, str]]  # by variable
    looked_up: str | None  # the secret field that these arguments ask for


class Judge:
    """Judges each distinct set of values once. The cache is emptied when it is full."""

    def __init__(self, in_authentication: Verdicts, in_parsers: Verdicts, elsewhere: Verdicts) -> None:
        self._in_parsers = in_parsers
        self._in_authentication = in_authentication
        self._elsewhere = elsewhere
        self._cache: dict[tuple[Purpose, str | None, bytes], Judgement] = {}
        self._cached_bytes = 0

    def judge(self, purpose: Purpose, values: dict[str, Any], field: str | None = None) -> Judgement:
        """`field` is the one that was looked up, if `values` holds the result of that."""
        encoded = orjson.dumps(values)
        if judgement := self._cache.get((purpose, field, encoded)):
            return judgement
        if self._cached_bytes > _MAX_CACHED_BYTES:
            self._cache, self._cached_bytes = {}, 0
        self._cached_bytes += len(encoded)
        judgement = self._cache[purpose, field, encoded] = self._judge(purpose, values, field)
        return judgement

    def _judge(self, purpose: Purpose, values: dict[str, Any], field: str | None) -> Judgement:
        verdicts = self._in_parsers if purpose.parses else self._elsewhere
        verdicts = self._in_authentication if purpose.authenticates else verdicts
        fields = verdicts.fields
        implied = implied_kinds(purpose, values, fields)
        if field and (kind := fields.kind(field)):
            implied |= {name: kind for name, value in values.items() if is_value_of(field, value)}
        walk = _VariableWalk(verdicts, _texts_in([values[name] for name in implied]) if implied else set())
        masked = walk.mask(values, implied)
        return Judgement(
            masked=masked,
            is_changed=masked != values,
            found=walk.found,
            texts=_texts_in(list(masked.values())),
            fragments=[(name, fragment) for name, value in masked.items() if (fragment := fragment_of(value))],
            looked_up=field_looked_up(values, fields) if purpose.looks_up else None,
        )


class _VariableWalk(Walk):
    """Lists what it masks, and leaves it to its caller to decide how far each value is followed."""

    def __init__(self, verdicts: Verdicts, guessed: set[str]) -> None:
        super().__init__(verdicts, {})
        self.found: list[Found] = []
        self._guessed = set(map(content_of, guessed))

    def mask(self, values: dict[str, Any], kinds: dict[str, Kind]) -> dict[str, Any]:
        columns: Columns = {}
        columns.update(kinds.items())
        return self._dict(values, None, False, columns)

    def _string(self, text: str, kind: Kind | None) -> str:
        if kind is None or is_placeholder(text):
            return self._text(text)
        content = content_of(text)
        masked = super()._string(content, kind)
        return text if masked == content else masked

    def _remember(self, value: str, kind: Kind, mask: str) -> None:
        self.found.append(Found(value, kind, mask, value in self._guessed))


def _texts_in(pending: list[Any]) -> set[str]:
    """Return the strings, keys and large numbers in some values. The list is used up."""
    texts = set()
    while pending:
        value = pending.pop()
        sort = type(value)
        if sort is str:
            texts.add(value)
        elif sort is dict or sort is list:
            pending += value
            pending += value.values() if sort is dict else ()
            if spelled := spelled_by(value):
                texts.add(spelled)
        elif sort is int and value >= SHORTEST_NUMBER:
            texts.add(str(value))
    return texts
