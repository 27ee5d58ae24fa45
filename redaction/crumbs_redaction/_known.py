"""Remembers values that their key gave away, and masks them where they recur without it."""

import re
from collections.abc import Callable
from typing import Any

import re2

from crumbs_redaction import _vocabulary as vocabulary
from crumbs_redaction._fields import Fields, last_word
from crumbs_redaction._kinds import SECRETS, SENSITIVE, Kind
from crumbs_redaction._masks import MASK, SECRET, encode
from crumbs_redaction._shapes import looks_random
from crumbs_redaction._text.code import NOTHING
from crumbs_redaction._text.rule import byte_options

CAPACITY = 512
_LONGEST = 512
_CREDENTIAL = re.compile(
    r"(?i)^(?:bearer|basic|token) +(\S+)$|(?:sess|sid|token|auth|csrf|jwt)[\w.-]{0,30}=([^;\s]{8,})"
)
# Passwords and names that are also the words of ordinary logs.
_ORDINARY = vocabulary.words("""
    password postgres postgresql rabbitmq changeme administrator localhost development production database internal
    admin guest default unknown anonymous customer example testing system support
""")


def remember(known: dict[str, str], value: str, kind: Kind, mask: str) -> None:
    """Add `value` to `known`. When that is full, the oldest personal value makes room before any secret does."""
    if kind in SECRETS and (" " in value or "=" in value.rstrip("=")):
        for match in _CREDENTIAL.finditer(value, 0, 4096):
            _add(known, match[1] or match[2], mask)
    elif (kind is Kind.EMAIL and "@" in value) or (kind in (Kind.ADDRESS, Kind.BIRTH_DATE) and " " not in value):
        return  # the detector finds the first anywhere; a city, a postcode or a date alone identifies nobody
    _add(known, value.strip(), mask)


def _add(known: dict[str, str], value: str, mask: str) -> None:
    if not 3 <= len(value) <= _LONGEST or value in known or value.lower() in NOTHING or MASK.search(value):
        return
    known[value] = mask
    if len(known) > CAPACITY:
        del known[next((old for old, its_mask in known.items() if its_mask != SECRET), next(iter(known)))]


def _is_distinctive(value: str, mask: str) -> bool:
    """Tell whether `value` is unlikely to appear in text by chance."""
    if value.lower() in _ORDINARY:
        return False
    if value.isdigit():
        return len(value) >= 9
    if value.isalpha():
        return len(value) >= 8 or (mask != SECRET and (not value.isascii() or (len(value) >= 5 and value.istitle())))
    return len(value) >= 5


def recurring(known: dict[str, str], text: str) -> list[str]:
    """Return the known values that occur in `text`."""
    if len(known) < 8 or len(text) < 100_000:
        return [value for value in known if value in text]
    values = list(known)
    literals = re2.Set.SearchSet(byte_options())
    for pattern in (*(re2.escape(encode(value)) for value in values), b"^"):
        literals.Add(pattern)
    literals.Compile()
    return [values[index] for index in literals.Match(encode(text)) or range(len(values)) if index < len(values)]


class Echoes:
    """Masks given values throughout a copy that has already been redacted."""

    def __init__(self, masks: dict[str, str], fields: Fields, rescan: Callable[[str], str]) -> None:
        self._masks = masks
        self._fields = fields
        self._rescan = rescan
        self._distinctive = {value for value, mask in masks.items() if _is_distinctive(value, mask)}
        longest_first = sorted(masks, key=len, reverse=True)
        self._in_text = [value for value in longest_first if value in self._distinctive or not self._is_field(value)]
        self._done: dict[str, str] = {}

    def _is_field(self, value: str) -> bool:
        return value.isalpha() and self._fields.kind(value) in SENSITIVE

    def mask(self, value: Any, key: Any = None) -> Any:
        """Return `value`, found under `key`, without the known values."""
        if isinstance(value, dict):
            copy: dict[Any, Any] = {}
            for name, item in value.items():
                masked = self._text(name) if isinstance(name, str) else name
                copy[name if masked == name else unused_key(masked, copy, value)] = self.mask(item, name)
            return copy
        if isinstance(value, list | tuple):
            return type(value)([self.mask(item, key) for item in value])
        if isinstance(key, str) and self._fields.kind(key) is Kind.EXEMPT:
            return value
        if isinstance(value, bytes):
            return self.mask(value.decode("utf-8", "surrogateescape"), key).encode("utf-8", "surrogateescape")
        text = str(value) if type(value) is int and 10**5 <= value < 10**20 else value
        if not isinstance(text, str):
            return value
        if text in self._masks:
            coincidence = text not in self._distinctive and isinstance(key, str) and last_word(key) in vocabulary.LABELS
            return value if coincidence else self._masks[text]
        return self._text(text) if text is value else value

    def _text(self, text: str) -> str:
        if text not in self._done:
            masked = text
            for value in self._in_text:
                if value in masked:
                    masked = self._replace(masked, value)
            self._done[text] = text if masked == text else self._rescan(masked)
        return self._done[text]

    def _replace(self, text: str, value: str) -> str:
        pieces, position = [], 0
        start = text.find(value)
        while start >= 0:
            end = start + len(value)
            if self._is_echo(value, text[max(0, start - 32) : start], text[end : end + 32]):
                pieces += [text[position:start], self._masks[value]]
                position = end
            start = text.find(value, end)
        return "".join([*pieces, text[position:]])

    def _is_echo(self, value: str, lead: str, rest: str) -> bool:
        if value not in self._distinctive:  # only as a quoted token that is no key
            quoted = lead.endswith(("'", '"')) and rest.lstrip("\\").startswith(lead[-1])
            return quoted and not rest.lstrip("\\").startswith(":", 1) and not re.search(r"\w\[.$", lead)
        around = lead + value + rest
        if any(mask.start() <= len(lead) < mask.end() for mask in MASK.finditer(around)):
            return False
        if looks_random(value, 10) or not value.isascii():
            return True
        joined_before = lead[-1:].isalnum() and not re.search(r"(?:\\[nrt]|\[[\d;]*m|%\w\w)$", lead)
        in_identifier = value.isalpha() and "_" in lead[-1:] + rest[:1]
        return not (joined_before or rest[:1].isalnum() or in_identifier)


def unused_key(key: Any, copy: dict[Any, Any], original: dict[Any, Any]) -> Any:
    """Return a masked key, numbered if another key of the dictionary has or will have that name."""
    candidate, number = key, len(copy)
    while candidate in copy or candidate in original:
        number += 1
        candidate = f"{key} #{number}"
    return candidate
