"""Counts tokens with tiktoken's `o200k_base`, from the vocabulary in the package: tiktoken would download it."""

import functools
import gzip
from binascii import a2b_base64
from itertools import islice
from pathlib import Path

import tiktoken

_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_WORD = r"[^\r\n\p{L}\p{N}]?%s(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
SPLIT_PATTERN = "|".join(
    [
        _WORD % f"{_UPPER}*{_LOWER}+",
        _WORD % f"{_UPPER}+{_LOWER}*",
        r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
    ]
)
"""Part of the encoding's definition. A test holds it equal to tiktoken's."""
VOCABULARY = Path(__file__).with_name("o200k_base.tiktoken.gz")
_LONGEST = 100_000  # tiktoken panics on very long runs of one character
_COMMONEST = 20_000


@functools.cache
def _encoding() -> tiktoken.Encoding:
    return _load(None)


@functools.cache
def _small_encoding() -> tiktoken.Encoding:
    return _load(_COMMONEST)


def _load(size: int | None) -> tiktoken.Encoding:
    """Return the encoding with its first `size` tokens, or with all."""
    with gzip.open(VOCABULARY) as file:
        fields = (file.read() if size is None else b"".join(islice(file, size))).split()
    ranks = dict(zip(map(a2b_base64, fields[::2]), map(int, fields[1::2]), strict=True))
    return tiktoken.Encoding("o200k_base", pat_str=SPLIT_PATTERN, mergeable_ranks=ranks, special_tokens={})


def count_tokens(text: str) -> int:
    """Exact for any text that could be a reply."""
    return _count(text, _encoding())


def has_at_most(text: str, tokens: int) -> bool:
    """Whether `count_tokens(text) <= tokens`, which a tenth of the vocabulary can often show, and loads much sooner.

    Pairs are merged in the vocabulary's order, so a count that stops early is never too low.
    """
    is_loaded = _encoding.cache_info().currsize
    return (not is_loaded and _count(text, _small_encoding()) <= tokens) or count_tokens(text) <= tokens


def _count(text: str, encoding: tiktoken.Encoding) -> int:
    starts = range(0, len(text), _LONGEST)
    return sum(len(encoding.encode_ordinary(text[start : start + _LONGEST])) for start in starts)
