"""Counts tokens with tiktoken's `o200k_base`, from the vocabulary in the package: tiktoken would download it."""

import functools
import gzip
from binascii import a2b_base64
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


@functools.cache
def _encoding() -> tiktoken.Encoding:
    fields = gzip.decompress(VOCABULARY.read_bytes()).split()
    ranks = dict(zip(map(a2b_base64, fields[::2]), map(int, fields[1::2]), strict=True))
    return tiktoken.Encoding("o200k_base", pat_str=SPLIT_PATTERN, mergeable_ranks=ranks, special_tokens={})


def count_tokens(text: str) -> int:
    """Exact for any text that could be a reply."""
    encode = _encoding().encode_ordinary
    return sum(len(encode(text[start : start + _LONGEST])) for start in range(0, len(text), _LONGEST))
