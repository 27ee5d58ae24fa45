"""Reads a field's name: which kind of value does it hold?"""

import re
from collections.abc import Sequence
from functools import lru_cache

from crumbs_redaction import _vocabulary as vocabulary
from crumbs_redaction._kinds import SECRETS, Kind

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\x00-\x7f]+")
_WORD_OR_NUMBER = re.compile(_WORD.pattern + r"|\d+")
_NOT_A_NAME = re.compile(r"[/=]|\w@|<secret>|<\w+:|\.(?:py|js|ts|go|rs|rb|md|txt|json|ya?ml)$")
_LONGEST_KEY = 120
_IDS = vocabulary.words("id ids uuid ns nanos nano us micros timestamp time amount seq")


def split_words(key: str) -> list[str]:
    """Return the lower-case words of a key in any spelling, without its numbers."""
    return [word.lower() for word in _WORD.findall(key[-_LONGEST_KEY:])]


def spell(key: str) -> list[str]:
    """Return the lower-case words and the numbers of a key."""
    return [word.lower() for word in _WORD_OR_NUMBER.findall(key[-_LONGEST_KEY:])]


def last_word(key: str) -> str:
    """Return the last word of a key, which says what it holds."""
    return (split_words(key) or [""])[-1]


def is_person(name: str) -> bool:
    """Tell whether a table, class or key names people: `users`, `auth_user`, `CustomerCreate`."""
    return _names_people(name[-_LONGEST_KEY:])


@lru_cache(maxsize=1024)
def _names_people(name: str) -> bool:
    parts = split_words(name)
    if len(parts) > 1 and (parts[-1] in vocabulary.WRAPPERS or parts[-1] in ("create", "update", "dto", "profiles")):
        parts.pop()
    return bool(parts) and parts[-1].removesuffix("s") in vocabulary.PEOPLE


class Fields:
    """The built-in names of sensitive fields, with a user's additions and exemptions."""

    def __init__(self, keys: Sequence[str] = (), exempt_keys: Sequence[str] = ()) -> None:
        self._added = frozenset("".join(spell(key)) for key in keys)
        self._exempt = frozenset("".join(spell(key)) for key in exempt_keys)
        self._cached = lru_cache(maxsize=8192)(self._classify)
        phrases = ["[_. -]?".join(spell(key)) for key in (*keys, *exempt_keys)]
        self.custom_pattern = "|".join(phrases + sorted(self._added | self._exempt))

    def kind(self, key: str) -> Kind | None:
        """Return what `key` says about its value, if anything."""
        return self._cached(key[-_LONGEST_KEY:])

    def _classify(self, key: str) -> Kind | None:
        if self._added or self._exempt:
            if {"".join(spell(key)), "".join(spell(key.rpartition(".")[2]))} & self._exempt:
                return Kind.EXEMPT
            for parts in (spell(key), split_words(key)):
                if any("".join(parts[start:]) in self._added for start in range(len(parts))):
                    return Kind.PASSWORD
        return _built_in(key)


def _built_in(key: str) -> Kind | None:
    parts = split_words(key)
    if not parts or _NOT_A_NAME.search(key) or key in ("PWD", "OLDPWD", "PASS"):
        return None
    if parts[-1] == "sessionid" and key.islower():  # the cookie; `session_id` and `sessionId` correlate events
        return Kind.TOKEN
    head = parts
    while True:
        if found := _ending(head):
            kind, phrase, before = found
            return _qualify(kind, phrase, before, plural=not "".join(head).endswith(phrase))
        if len(head) == 1 or head[-1] not in vocabulary.SAME_VALUE:
            break
        head = head[:-1]
    if parts[-1] in _IDS:
        return Kind.ID
    if is_person(key) or parts[-1] in vocabulary.POSTAL or parts[-2:] in (["ship", "to"], ["bill", "to"]):
        return Kind.PERSON
    if parts[-1] not in vocabulary.ABOUT and re.search("password|secret|apikey|token(?!i|s)", "".join(parts)):
        return Kind.OPAQUE
    return None


def _ending(parts: list[str]) -> tuple[Kind, str, list[str]] | None:
    """Find the longest known phrase that ends `parts`; return its kind, itself and the words before it."""
    for start in range(max(0, len(parts) - 4), len(parts)):
        joined = "".join(parts[start:])
        for phrase in (joined, joined.removesuffix("s"), joined.replace("addresses", "address")):
            if phrase in vocabulary.PHRASES:
                return vocabulary.PHRASES[phrase], phrase, parts[:start]
    for phrase in vocabulary.JOINED:
        if parts[-1].endswith(phrase):
            return vocabulary.PHRASES.get(phrase, Kind.PASSWORD), phrase, [*parts[:-1], parts[-1][: -len(phrase)]]
    return None


def _qualify(kind: Kind, phrase: str, before: list[str], plural: bool) -> Kind | None:
    """Let the words before a phrase confirm it or overrule it."""
    previous = before[-1] if before else ""
    personal = previous.removesuffix("s") in vocabulary.PEOPLE or previous in vocabulary.POSTAL
    if previous in vocabulary.NOT_A_VALUE or (before and before[0] in ("is", "has", "send")):
        return Kind.OPAQUE if kind in SECRETS and not plural else None
    if phrase == "token":
        if previous in vocabulary.PLAIN_TOKENS:
            return None
        return Kind.OPAQUE if plural and previous not in ("access", "refresh", "auth", "api") else kind
    if phrase == "key":
        return kind if before and not plural and previous not in vocabulary.PLAIN_KEYS else None
    if phrase == "pass" and before:
        return Kind.PASSWORD if previous in vocabulary.PASS_OWNERS else Kind.OPAQUE
    if phrase == "pin" and before:
        return Kind.PASSWORD if previous in vocabulary.PIN_OWNERS else None
    if phrase == "credential" and previous == "allow":
        return None
    if phrase in ("address", "addr") and previous in vocabulary.PLAIN_ADDRESSES:
        return None
    if phrase == "fullname" and before and not personal:
        return Kind.NAME_IF_PERSON
    if kind is Kind.NAME_IF_PERSON and before:
        if previous in ("user", "owner") and phrase == "name":  # as often a login, which is no name
            return Kind.PERSON
        return Kind.NAME if personal else None
    if kind is Kind.ADDRESS_IF_PERSON and (personal or previous in ("address", "addresses")):
        return Kind.ADDRESS
    return kind
