"""Copies the variables of a call as `Walk` copies data, with allowances for what programs hold besides data."""

from typing import Any, NamedTuple

import orjson

from crumbs_redaction import _vocabulary as vocabulary
from crumbs_redaction._calls.copies import CLASS, content_of, is_placeholder, texts_in
from crumbs_redaction._kinds import IF_RANDOM, SECRETS, SENSITIVE, Kind
from crumbs_redaction._layout import LayoutField
from crumbs_redaction._patterns import regex
from crumbs_redaction._shapes import is_lexeme, looks_like_password, looks_random
from crumbs_redaction._statement import Columns
from crumbs_redaction._verdicts import Verdicts
from crumbs_redaction._walk import Walk

_IDENTIFIER = regex(r'"?[a-z]*(?:_[a-z]+)+\d?"?')
_DOTTED_PATH = regex(r"(?:[a-z_]+\.){2,}\w+")
_HOLDS_THE_VALUE = vocabulary.SAME_VALUE | {"key", "code"}


class Found(NamedTuple):
    """A value that was masked."""

    value: str
    kind: Kind
    mask: str
    is_guess: bool  # no key of its own gave it away, or none that says much


class Copied(NamedTuple):
    """A masked dictionary, with what was masked in it and all that is left to read."""

    masked: Any
    found: list[Found]
    texts: set[str]


Copies = dict[tuple[Verdicts, Kind | None, bool, bytes], Copied]


class VariableWalk(Walk):
    """Lists what it masks, and leaves it to its caller to decide how far each value is followed."""

    def __init__(self, verdicts: Verdicts, copies: Copies) -> None:
        """`copies` is a cache, since one object, such as `self`, stands in call after call."""
        super().__init__(verdicts, {})
        self._copies = copies
        self._found: list[Found] = []
        self._texts_by_id: dict[int, set[str]] = {}
        self._guessed: set[str] = set()
        self._given: list[Any] = []
        self._in_object = False

    def mask(self, values: dict[str, Any], implied: dict[str, Kind]) -> Copied:
        """`implied` has the kinds of the variables whose own names do not give them away."""
        columns: Columns = {}
        if implied:
            columns.update(implied.items())
            self._guessed = set(map(content_of, texts_in([values[name] for name in implied], {})))
        self._given = [value for name, value in values.items() if not name.isupper()]
        masked = self._dict(values, None, False, columns)
        return Copied(masked, self._found, texts_in(list(masked.values()), self._texts_by_id))

    def _value(self, value: Any, kind: Kind | None = None, person: bool = False, columns: Columns | None = None) -> Any:
        if type(value) is not dict or columns or not value:
            return super()._value(value, kind, person, columns)
        key = (self._verdicts, kind, person, orjson.dumps(value))
        if copied := self._copies.get(key):
            self._found += copied.found
        else:
            first, outside, self._in_object = len(self._found), self._in_object, CLASS in value
            masked = super()._value(value, kind, person)
            self._in_object = outside
            masked = value if masked == value else masked
            copied = self._copies[key] = Copied(masked, self._found[first:], texts_in([masked], self._texts_by_id))
        self._texts_by_id[id(copied.masked)] = copied.texts
        return copied.masked

    def _kind_of(self, field: LayoutField, item: Any, outer: Kind | None, person: bool) -> Kind | None:
        """An object under a secret's name, such as a form's field, is mostly about something else."""
        kind = super()._kind_of(field, item, outer, person)
        if not (self._in_object and outer in SECRETS) or field.kind in SENSITIVE:
            return kind
        if outer is Kind.TOKEN_OR_WORD:
            return kind and Kind.OPAQUE
        looks_the_part = type(item) is str and (looks_like_password(item) or looks_random(item))
        return kind if looks_the_part or field.word in _HOLDS_THE_VALUE else None

    def _string(self, text: str, kind: Kind | None) -> str:
        if kind is None or is_placeholder(text) or _is_code(text, kind):
            return self._text(text)
        content = content_of(text)
        masked = super()._string(content, kind)
        return text if masked == content else masked

    def _remember(self, value: str, kind: Kind, mask: str, recurs: bool) -> None:
        names_a_field = _IDENTIFIER.fullmatch(value) and self._fields.kind(value)  # SESSION_KEY = "_user_id"
        if (not names_a_field or value in self._given) and not is_lexeme(kind, value):
            self._found.append(Found(value, kind, mask, value in self._guessed or not recurs))


def _is_code(text: str, kind: Kind) -> bool:
    """Tell whether a text is the name of something in the program, where its key would allow that."""
    if kind in IF_RANDOM:
        return bool(_DOTTED_PATH.fullmatch(text))
    if kind is Kind.NAME_IF_PERSON and text.isalpha() and text.islower():
        return True
    return kind is Kind.NAME and bool(_IDENTIFIER.fullmatch(text))
