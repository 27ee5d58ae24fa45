"""Prepares text and queries for FTS5's word tokenizer, which already splits at `_`, `/` and `.`."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from crumbs_core.storage.words import masks_by_term, terms

# Scripts that are written without spaces: Thai, kana, CJK ideographs and Hangul.
_UNSPACED = re.compile(
    "[\u0e01-\u0e5b\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002ffff]+"
)
_CAMEL_WORD = re.compile(r"\b[A-Za-z_]{0,40}?(?:[a-z][A-Z]|[A-Z]{2}[a-z]{2})\w{0,80}", re.ASCII)
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LONGEST_WORD = 124  # all that `_CAMEL_WORD` can match
_ASCII = bytes(range(128))
# Each capital becomes `A`, each small letter `a`, and what is no part of a word a space.
_CLASSES = re.sub(rb"\W", b" ", re.sub(b"[a-z]", b"a", re.sub(b"[A-Z]", b"A", bytes(range(256)))))
_FROM_HUMP = re.compile(rb"A(?:(?<=aA)|Aaa)[^ ]*+")


class Phrase(NamedTuple):
    """Words that must follow each other, or the beginning of one word."""

    text: str
    is_prefix: bool = False


def indexed_text(text: str) -> str:
    """Return the text with unspaced scripts as pairs of characters, followed by the parts of its camelCase words."""
    raw = text.encode("utf-8", "replace")  # the patterns are slow, so they first see only what could match
    classes = raw.translate(_CLASSES)
    mixed = {raw[classes.rfind(b" ", 0, rest.start()) + 1 : rest.end()] for rest in _FROM_HUMP.finditer(classes)}
    parts = "".join(_split_camel_case(word[:_LONGEST_WORD]) for word in mixed)
    if not text.isascii() and _UNSPACED.search(raw.translate(None, _ASCII).decode()):
        text = _UNSPACED.sub(lambda run: f" {_pairs(run[0])} {run[0][-1]} ", text)
    return f"{text} {parts}"


def match_expression(query: str, key: str | None = None) -> str:
    """Return an FTS5 expression that needs every term, or its mask under `key`. No part of the query is syntax."""
    wanted = terms(query.replace("\0", " "))
    return " AND ".join(map(term_expression, wanted, masks_by_term(wanted, key)))


def term_expression(term: str, alternatives: Iterable[str]) -> str:
    """Return an FTS5 expression for a term or any of some masks and words."""
    choices = [_term_expression(term), *(f'"{alternative}"' for alternative in alternatives)]
    return f"({' OR '.join(choices)})"


def phrases_of(term: str) -> list[list[Phrase]]:
    """Return the parts of a term, which are all needed. Each may have any of some forms."""
    needed = [[Phrase(_pairs(run) or run, is_prefix=len(run) == 1)] for run in _UNSPACED.findall(term)]
    for part in _UNSPACED.split(term.replace('"', " ").replace("\0", " ")):
        if any(map(str.isalnum, part)):
            needed.append([Phrase(form) for form in dict.fromkeys([part, _HUMP.sub(" ", part)])])
    return needed


@lru_cache(maxsize=50_000)
def _split_camel_case(word: bytes) -> str:
    """Return a camelCase word's parts and a space, and nothing for any other word."""
    found = _CAMEL_WORD.match(word.decode())
    return f"{_HUMP.sub(' ', found[0])} " if found else ""


def _term_expression(term: str) -> str:
    choices = (" OR ".join(f'"{text}"{"*" * is_prefix}' for text, is_prefix in forms) for forms in phrases_of(term))
    return " AND ".join(f"({choice})" for choice in choices)


def _pairs(run: str) -> str:
    return " ".join(run[start : start + 2] for start in range(len(run) - 1))
