"""Masks the variables of one call by their names and their own text, whatever else the run holds."""

from dataclasses import dataclass
from typing import Any

import orjson

from crumbs_redaction._calls.copies import fragment_of
from crumbs_redaction._calls.names import Purpose, field_looked_up, implied_kinds, is_value_of
from crumbs_redaction._calls.walk import Copies, Found, VariableWalk
from crumbs_redaction._verdicts import Verdicts

_MAX_CACHED_BYTES = 4 * 2**20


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
    """Judges each distinct set of values once. The caches are emptied when they are full."""

    def __init__(self, in_authentication: Verdicts, in_parsers: Verdicts, elsewhere: Verdicts) -> None:
        self._in_authentication = in_authentication
        self._in_parsers = in_parsers
        self._elsewhere = elsewhere
        self._cache: dict[tuple[Purpose, str | None, bytes], Judgement] = {}
        self._copies: Copies = {}
        self._cached_bytes = 0

    def judge(self, purpose: Purpose, values: dict[str, Any], field: str | None = None) -> Judgement:
        """`field` is the one that was looked up, if `values` holds the result of that."""
        encoded = orjson.dumps(values)
        if judgement := self._cache.get((purpose, field, encoded)):
            return judgement
        if self._cached_bytes > _MAX_CACHED_BYTES:
            self._cache, self._copies, self._cached_bytes = {}, {}, 0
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
        masked, found, texts = VariableWalk(verdicts, self._copies).mask(values, implied)
        return Judgement(
            masked=masked,
            is_changed=masked != values,
            found=found,
            texts=texts,
            fragments=[(name, fragment) for name, value in masked.items() if (fragment := fragment_of(value))],
            looked_up=field_looked_up(values, fields) if purpose.looks_up else None,
        )
