"""Remembers values that their key gave away, and masks them where they recur without it."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from crumbs_redaction import _vocabulary as vocabulary
from crumbs_redaction._base64 import decode_base64
from crumbs_redaction._fields import FieldNames, last_word
from crumbs_redaction._forms import Candidates, encoded_occurrences, occurrences
from crumbs_redaction._kinds import SECRETS, SENSITIVE, Kind
from crumbs_redaction._lexicon import Sense, senses
from crumbs_redaction._masks import MASK, SECRET
from crumbs_redaction._shapes import looks_random
from crumbs_redaction._text.code import NOTHING, could_be_secret

CAPACITY = 512
_MOST_SECRETS = 2048  # secrets may fill `known` beyond its capacity
_FEWEST_PERSONAL = 256  # and they leave room for this many other values
_LONGEST = 4096
_CREDENTIAL = re.compile(
    r"(?i)^(?:bearer|basic|token) +(\S+)$|(?:sess|sid|token|auth|csrf|jwt)[\w.-]{0,30}=([^;\s]{8,})"
)
_BASIC = re.compile(r"[A-Za-z0-9+/]{8,}={0,2}")
# Passwords and names that are also the words of ordinary logs.
_ORDINARY = vocabulary.words("""
    password postgres postgresql rabbitmq changeme administrator localhost development production database internal
    admin guest default unknown anonymous customer example testing system support secret django docker travis python
    ubuntu vagrant mariadb mongodb elastic oracle server master runner username passphrase
""")
_NAME_OF_A_DATABASE = re.compile(r"[a-z]+_(?:test|dev|db|user)")  # in development, it is often the password too


class RunValues(dict[str, str]):
    """A `known` dictionary that also keeps the latest of all other masked values, which are masked in a run's calls.

    Events keep those where they recur: a detector finds them anyway, or alone they say little, as a postcode does.
    """

    def __init__(self, known: dict[str, str]) -> None:
        super().__init__(known)
        self.others: dict[str, str] = {}

    def note(self, value: str, mask: str) -> None:
        """Keep a value that was masked."""
        if (value := value.strip()) not in self:
            _add(self.others, value, mask)
            if len(self.others) > CAPACITY:
                del self.others[next(iter(self.others))]


def remember(known: dict[str, str], value: str, kind: Kind, mask: str) -> None:
    """Add `value` to `known`, and the secrets that are part of it."""
    if kind in SECRETS:
        for form in _forms_of(value) if len(value) <= _LONGEST else _forms_of.__wrapped__(value):
            _add(known, form, mask)
    elif kind is Kind.EMAIL and "@" in value:
        return  # the detector finds it anywhere
    elif kind not in (Kind.ADDRESS, Kind.BIRTH_DATE) or " " in value:  # a city or a date alone identifies nobody
        _add(known, value.strip(), mask)


@lru_cache(maxsize=1024)
def _forms_of(secret: str) -> list[str]:
    parts = [match[1] or match[2] for match in _CREDENTIAL.finditer(secret, 0, _LONGEST)]
    return [form for part in (*parts, secret.strip()) for form in {part, unquote(part), _basic_password(part)} if form]


def _basic_password(credentials: str) -> str:
    """Return the password in the base64 of `user:password`, or else nothing."""
    if len(credentials) > _LONGEST or not _BASIC.fullmatch(credentials):
        return ""
    pair = decode_base64(credentials.encode()).decode("utf-8", "replace")
    return pair.partition(":")[2] if pair.isprintable() and "\ufffd" not in pair else ""


def _add(known: dict[str, str], value: str, mask: str) -> None:
    is_new = value not in known or (mask == SECRET != known[value])
    if is_new and 3 <= len(value) <= _LONGEST and value.lower() not in NOTHING and not MASK.search(value):
        known[value] = mask


def trim(known: dict[str, str]) -> None:
    """Forget what matters least: the oldest personal values and, of very many secrets, generated tokens.

    The earliest tokens stay, since they are the program's own keys, and so do the latest, which are still in use.
    """
    if len(known) <= CAPACITY:
        return
    secrets = [value for value, mask in known.items() if mask == SECRET]
    personal = [value for value, mask in known.items() if mask != SECRET]
    forgotten = personal[: -max(_FEWEST_PERSONAL, CAPACITY - len(secrets))]
    if len(secrets) > _MOST_SECRETS:
        middle = sorted(secrets[_MOST_SECRETS // 4 : -_MOST_SECRETS // 4], key=lambda value: len(value) < 20)
        forgotten += middle[: len(secrets) - _MOST_SECRETS * 7 // 8]
    for value in forgotten:
        del known[value]


def is_ordinary(value: str) -> bool:
    """Tell whether `value` is a password or a name that is also a word of ordinary logs."""
    return value.lower() in _ORDINARY or bool(_NAME_OF_A_DATABASE.fullmatch(value))


def is_distinctive(value: str, mask: str) -> bool:
    """Tell whether `value` is unlikely to appear in text by chance."""
    if is_ordinary(value):
        return False
    if value.isdigit():
        return len(value) >= (6 if mask == SECRET and not value.endswith("000") else 9)
    if not value.isalpha():
        return len(value) >= 5
    if mask == SECRET:
        return len(value) >= 8 or (len(value) >= 6 and could_be_secret(value) and Sense.FREQUENT not in senses(value))
    return len(value) >= 8 or not value.isascii() or (len(value) >= 5 and value.istitle())


def mask_echoes(
    copy: Any, texts: list[str], known: dict[str, str], fields: FieldNames, rescan: Callable[[str], str]
) -> Any:
    """Return a redacted `copy`, whose strings are `texts`, without the `known` values."""
    joined = "\0".join(texts if len(texts) < 1000 else set(texts))
    if found := Candidates(known, len(joined)).within(joined):
        return Echoes({value: known[value] for value in found}, len(joined), fields, rescan).mask(copy)
    return copy


class Echoes:
    """Masks given values throughout a copy that has already been redacted."""

    def __init__(self, masks: dict[str, str], size: int, fields: FieldNames, rescan: Callable[[str], str]) -> None:
        self._masks = masks
        self._fields = fields
        self._rescan = rescan
        self._distinctive = {value for value, mask in masks.items() if is_distinctive(value, mask)}
        in_text = {value: masks[value] for value in masks if value in self._distinctive or not self._is_field(value)}
        self._candidates = Candidates(in_text, size)
        self._done: dict[str, str] = {}

    def _is_field(self, value: str) -> bool:
        return value.isalpha() and self._fields.kind(value) in SENSITIVE

    def mask(self, value: Any, key: Any = None) -> Any:
        """Return `value`, found under `key`, without the known values."""
        if type(value) is str and self._done.get(value) == value and value not in self._masks:
            return value
        if isinstance(value, dict):
            copy: dict[Any, Any] = {}
            for name, item in value.items():
                masked = self._text(name) if isinstance(name, str) else name
                copy[name if masked == name else unused_key(masked, copy, value)] = self.mask(item, name)
            return copy
        if isinstance(value, (list, tuple)):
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
            coincidence = coincidence and not (key == "name" and self._masks[text].startswith(f"<{Kind.NAME}:"))
            return value if coincidence else self._masks[text]
        return self._text(text) if text is value else value

    def _text(self, text: str) -> str:
        if text not in self._done:
            masked = self._replace(text, values) if (values := self._candidates.within(text)) else text
            self._done[text] = text if masked == text else self._rescan(masked)
        return self._done[text]

    def _replace(self, text: str, values: Iterable[str]) -> str:
        places = []
        for value in values:
            for start, end in occurrences(value, text):
                if self._is_echo(value, text[max(0, start - 32) : start], text[end : end + 32]):
                    places.append((start, -end, self._masks[value]))
            if self._masks[value] == SECRET and value in self._distinctive and len(value) >= 6:
                places += [(start, -end, SECRET) for start, end in encoded_occurrences(value, text)]
        pieces, position = [], 0
        for start, negative_end, mask in sorted(places):  # of those that begin together, the longest comes first
            if start >= position:
                pieces += [text[position:start], mask]
            position = max(position, -negative_end)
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
        joined_before = _is_ascii_alphanumeric(lead[-1:]) and not re.search(
            r"(?:\\[nrt]|\[[\d;]*m|%(?:25)*\w\w|\\u\w{4})$", lead
        )
        in_identifier = value.isalpha() and "_" in lead[-1:] + rest[:1]
        if len(value) < 9 and (value.isdigit() or (value.islower() and value.isalpha() and len(value) < 8)):
            joins = "[.-]" if value.isdigit() and self._masks[value] == SECRET else "[./-]"  # a code in a URL is masked
            in_identifier |= bool(re.search(rf"\w(?::|{joins})\Z", lead) or re.match(rf"{joins}\w", rest))  # time, path
        return not (joined_before or _is_ascii_alphanumeric(rest[:1]) or in_identifier)


def _is_ascii_alphanumeric(character: str) -> bool:
    """Chinese and Japanese put no blank between a value and the words around it."""
    return character.isascii() and character.isalnum()


def unused_key(key: Any, copy: dict[Any, Any], original: dict[Any, Any]) -> Any:
    """Return a masked key, numbered if another key of the dictionary has or will have that name."""
    candidate, number = key, len(copy)
    while candidate in copy or candidate in original:
        number += 1
        candidate = f"{key} #{number}"
    return candidate
