"""Splits text into the words that a folder's index finds, and stores those of a chunk as one `tsvector`.

PostgreSQL's own parser would drop masks as markup. A word's positions are the places of the events that have it.
"""

import struct
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b

from crumbs_core.model.event import Event
from crumbs_core.storage.index.fts_syntax import indexed_text
from crumbs_core.storage.index.fulltext import start_of_forms
from crumbs_core.storage.words import event_text, stem

MAX_EVENTS = 250
"""A `tsvector` keeps up to 256 positions of a word."""
UNINDEXED = b"#unindexed"
"""It stands for all words of a chunk that has more than a `tsvector` holds. Every search reads such a chunk."""

_MAX_BYTES = 1_000_000
_LONGEST_WORD = 100
_FOLDED_BYTES = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256)).lower()
_ACCENTS = range(0x300, 0x332)


class _FoldedLetters(dict[int, str]):
    """For `str.translate`: letters lose their case, Latin ones their accents too, and all signs become spaces."""

    def __missing__(self, code: int) -> str:
        letter, category = chr(code), unicodedata.category(chr(code))
        if category[0] not in "LN" and category != "Co":
            folded = "" if code in _ACCENTS else " "
        elif (base := unicodedata.normalize("NFD", letter)[0]).isascii():
            folded = base
        else:
            folded = next((one for one in (letter.casefold(), letter.lower()) if len(one) == 1), letter)
        if code <= 0xFFFF:
            self[code] = folded
        return folded


_FOLDED_LETTERS = _FoldedLetters()


def words_in(text: str) -> list[bytes]:
    return (text if text.isascii() else text.translate(_FOLDED_LETTERS)).encode().translate(_FOLDED_BYTES).split()


def words_of(event: Event) -> list[bytes]:
    return words_in(indexed_text(event_text(event)))


def project_term(project: int) -> bytes:
    return b"#%d" % project


def stem_term(word_stem: str) -> bytes:
    """Return the term of the words that have a stem and differ from it."""
    return f"~{word_stem}".encode()


def stem_terms(words: Iterable[bytes]) -> list[tuple[bytes, bytes]]:
    """Return each word that differs from its stem, with the term of that stem."""
    letters = filter(bytes.isalpha, words)
    return [(word, term) for word in letters if len(word) <= _LONGEST_WORD and (term := _stem_term_of(word))]


def stored_term(word: bytes) -> bytes:
    return word if len(word) <= _LONGEST_WORD else b"#" + blake2b(word, digest_size=16).hexdigest().encode()


def tsvector(project: int, events: Iterable[Event | None]) -> bytes:
    """Return the terms of a chunk in PostgreSQL's binary form. None holds the place of a line that is not searched."""
    places: dict[bytes, int] = {}
    for place, event in enumerate(events):
        bit = 1 << place
        for word in set(words_of(event)) if event else ():
            places[word] = places.get(word, 0) | bit
    for word, term in stem_terms(places):
        places[term] = places.get(term, 0) | places[word]
    if max(map(len, places), default=0) > _LONGEST_WORD:
        places = {stored_term(word): bits for word, bits in places.items()}
    terms = b"".join([word + _positions(bits) for word, bits in places.items()])
    count = len(places)
    if len(terms) > _MAX_BYTES:
        terms, count = UNINDEXED + _positions(0), 1
    return (count + 1).to_bytes(4) + project_term(project) + _positions(0) + terms


@lru_cache(maxsize=50_000)
def _stem_term_of(raw: bytes) -> bytes | None:
    word = raw.decode()
    start = start_of_forms(word)
    return stem_term(stem(word)) if start and word.startswith(start) and stem(word) != word else None


@lru_cache(maxsize=10_000)
def _positions(bits: int) -> bytes:
    """Return what follows a word: its end, and its positions, which count from 1."""
    positions = [place for place, bit in enumerate(reversed(f"{bits:b}"), 1) if bit == "1"]
    return struct.pack(f">xH{len(positions)}H", len(positions), *positions)
