"""Reads a field's name: which kind of value does it hold?"""

import difflib
import re
from collections.abc import Sequence
from functools import lru_cache

from crumbs_redaction import _languages as languages
from crumbs_redaction import _vocabulary as vocabulary
from crumbs_redaction._kinds import IF_PERSON, SECRETS, Kind
from crumbs_redaction._patterns import regex

_UPPER, _LOWER = "A-ZΑ-ΩЀ-Я", "a-zß-ɏά-ώа-џ"
_UNSPACED = "\u0e00-\u0e7f\u3041-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, Japanese, Chinese and Korean
_WORD = regex(rf"[{_UPPER}]+(?![{_LOWER}])|[{_UPPER}]?[{_LOWER}]+|[{_UNSPACED}]+|[\u0460-\u0dff\u0e80-\u1fff]+")
_WORD_OR_NUMBER = regex(_WORD.pattern + r"|\d+")
_NOT_A_NAME = regex(r"[/=]|\w@|<secret>|<\w+:|\.(?:py|js|ts|go|rs|rb|md|txt|json|ya?ml)$")
_LONGEST_KEY = 120
_IDS = vocabulary.words("id ids uuid ns nanos nano us micros timestamp time amount seq")


_ADDRESS_LINE = regex(r"(?i)(?:^|[._\[])line_?[123]\]?$")
_FOREIGN = frozenset({*languages.PHRASES, *languages.AMBIGUOUS, *languages.PEOPLE, *languages.SAME_VALUE})
_HALVES = _FOREIGN | vocabulary.PHRASES.keys()
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_UNSPACED_WORD = regex(f"({'|'.join(sorted(filter(_IS_UNSPACED, _FOREIGN), key=len, reverse=True))})")


def split_words(key: str) -> list[str]:
    """Return the lower-case words of a key in any spelling, without its numbers and accents."""
    return [word.lower() for word in _WORD.findall(languages.fold(key[-_LONGEST_KEY:]))]


def _split_compound(word: str) -> list[str]:
    """Split a word that is written as one: `用户密码`, `Kundenname`, `novasenha`, `dbpass`."""
    if word in _HALVES:
        return [word]
    if _IS_UNSPACED(word):
        return [piece for piece in _UNSPACED_WORD.split(word) if piece]
    for cut in range(2, min(len(word), 30) - 1):
        first, second = word[:cut], word[cut:]
        if second in ("pass", "pw") and first in vocabulary.PASS_OWNERS:
            return [first, second]
        foreign = any(len(half) > 4 and half in _FOREIGN for half in (first, second))
        if (foreign and first in _HALVES and second in _HALVES) or second in languages.COMPOUND_ENDINGS:
            return [first, second]
    return [word]


def spell(key: str) -> list[str]:
    """Return the lower-case words and the numbers of a key."""
    return [word.lower() for word in _WORD_OR_NUMBER.findall(languages.fold(key[-_LONGEST_KEY:]))]


def last_word(key: str) -> str:
    """Return the last word of a key, which says what it holds."""
    return _last_word(key[-_LONGEST_KEY:])


@lru_cache(maxsize=8192)
def _last_word(key: str) -> str:
    return (split_words(key) or [""])[-1]


def is_person(name: str) -> bool:
    """Tell whether a table, class or key names people: `users`, `auth_user`, `CustomerCreate`."""
    return _names_people(name[-_LONGEST_KEY:])


@lru_cache(maxsize=1024)
def _names_people(name: str) -> bool:
    parts = split_words(name)
    if len(parts) > 1 and (parts[-1] in vocabulary.WRAPPERS or parts[-1] in ("create", "update", "dto", "profiles")):
        parts.pop()
    return bool(parts) and (_is_person_word(parts[-1]) or "".join(parts[-2:]) in languages.PEOPLE)


def _is_person_word(word: str) -> bool:
    return word in vocabulary.PEOPLE or word.removesuffix("s") in vocabulary.PEOPLE


class FieldNames:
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


@lru_cache(maxsize=8192)  # a redactor has several `FieldNames`
def _built_in(key: str) -> Kind | None:
    parts = [piece for word in split_words(key) for piece in _split_compound(word)]
    if not parts or _NOT_A_NAME.search(key) or key in ("PWD", "OLDPWD", "PASS"):
        return None
    if parts[-1] == "sessionid" and key.islower():  # the cookie; `session_id` and `sessionId` correlate events
        return Kind.TOKEN
    if kind := _in_other_languages(parts, " " in key.strip()):
        return kind
    head = parts
    while True:
        if found := _ending(head):
            kind, phrase, before = found
            return _qualify(kind, phrase, before, plural=not "".join(head).endswith(phrase))
        if len(head) == 1 or head[-1] not in vocabulary.SAME_VALUE:
            break
        head = head[:-1]
    if parts[-1][0] == "p" and len(parts[-1]) < 10 and difflib.get_close_matches(parts[-1], ["password"], cutoff=0.85):
        return _qualify(Kind.PASSWORD, "password", parts[:-1], plural=False)  # misspelt, which may be the bug
    if parts[-1] in _IDS:
        return Kind.ID
    if parts[-1] in vocabulary.POSTAL or "".join(parts[-2:]) in vocabulary.SENT_TO or _ADDRESS_LINE.search(key):
        return Kind.POSTAL
    if is_person(key):
        return Kind.PERSON
    if parts[-1] not in vocabulary.ABOUT and re.search("password|secret|apikey|token(?!i|s)", "".join(parts)):
        return Kind.OPAQUE
    return None


def _in_other_languages(parts: list[str], spaced: bool) -> Kind | None:
    """Find a phrase anywhere in a key, since many languages put the noun first: `senha_do_banco`."""
    places = [(start, start + length) for length in range(4, 0, -1) for start in range(len(parts) - length, -1, -1)]
    for start, end in places:
        phrase, before, after = "".join(parts[start:end]), parts[:start], parts[end:]
        if phrase in languages.PHRASES:
            noun_last = spaced or len(phrase) < 4 or bool(_IS_UNSPACED(phrase))
            kind = _qualify_foreign(languages.PHRASES[phrase], before, after, noun_last)
        elif phrase in languages.AMBIGUOUS:
            kind = _qualify_ambiguous(languages.AMBIGUOUS[phrase], before + after)
        elif phrase in vocabulary.PHRASES and after and all(word in _FOREIGN and len(word) > 1 for word in after):
            kind = _qualify_ambiguous(vocabulary.PHRASES[phrase], before + after)  # cpf_cliente, token_de_acceso
        else:
            continue
        if kind:
            return kind
    return None


def _is_qualifier(word: str) -> bool:
    return word in languages.SAME_VALUE or word in vocabulary.SAME_VALUE or word in vocabulary.PASS_OWNERS


def _qualify_foreign(kind: Kind, before: list[str], after: list[str], noun_last: bool) -> Kind | None:
    """With `noun_last`, any word after the phrase but an owner or a qualifier makes the key name something else."""
    others = {*before, *after}
    if others & languages.ABOUT or (after and after[-1] in vocabulary.ABOUT) or before[:1] == ["id"]:
        return None
    if others & vocabulary.NOT_A_VALUE or (kind is Kind.ADDRESS and others & vocabulary.PLAIN_ADDRESSES - {"client"}):
        return None
    if noun_last and not all(_is_qualifier(word) or _is_person_word(word) or word == "no" for word in after):
        return None
    return kind


def _qualify_ambiguous(kind: Kind, others: list[str]) -> Kind | None:
    others = [word for word in others if word in vocabulary.USERS or not _is_qualifier(word)]
    if not others:
        return kind
    owner = "".join(others)
    if not (_is_person_word(owner) or owner == "client"):
        return None
    if kind in (Kind.NAME, Kind.NAME_IF_PERSON):
        return Kind.PERSON if owner in vocabulary.USERS else Kind.NAME
    return IF_PERSON.get(kind, kind)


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
    personal = _is_person_word(previous) or previous in vocabulary.POSTAL or "".join(before[-2:]) in vocabulary.SENT_TO
    if previous in vocabulary.NOT_A_VALUE or (before and before[0] in ("is", "has", "send")):
        return Kind.OPAQUE if kind in SECRETS and not plural else None
    if phrase == "token":
        if previous in vocabulary.PLAIN_TOKENS:
            return None
        return Kind.CREDENTIAL_ID if plural and previous not in ("access", "refresh", "auth", "api") else kind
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
        if previous in vocabulary.USERS and phrase == "name":  # as often a login, which is no name
            return Kind.PERSON
        return Kind.NAME if personal else None
    if kind is Kind.ADDRESS_IF_PERSON and (personal or previous in ("address", "addresses")):
        return Kind.ADDRESS
    return kind
