"""Reads base64 in either alphabet, with or without padding and compression."""

import binascii
import re
import zlib

# What zlib's and gzip's headers look like in base64.
COMPRESSED = r"e[AFJN][A-Za-z0-9+/_-]|H4sI"

_STANDARD = bytes.maketrans(b"-_", b"+/")
_MOST_INFLATED = 16  # times the size of the encoded text, which keeps the time linear


def decode_base64(encoded: bytes) -> bytes:
    """Return the bytes that `encoded` stands for, as far as it goes."""
    digits = re.sub(rb"\\[nr]|[^\w+/-]", b"", encoded).translate(_STANDARD)
    if len(digits) % 4 == 1:  # one digit alone holds no whole byte
        digits = digits[:-1]
    return binascii.a2b_base64(digits + b"==")


def inflate(data: bytes) -> tuple[bytes, bool] | None:
    """Return what zlib or gzip data begins with, and whether more of it is left unread; None for other data."""
    inflater = zlib.decompressobj(wbits=47)
    try:
        plain = inflater.decompress(data, len(data) * _MOST_INFLATED + 256)
    except zlib.error:
        return None
    return (plain, bool(inflater.unconsumed_tail)) if plain else None


def fragments(value: bytes) -> list[str]:
    """Return the digits that stand for `value` alone, in each of the three places that it can have in a group."""
    found = []
    for offset in range(3):
        digits = binascii.b2a_base64(bytes(offset) + value, newline=False).decode()
        found.append(digits[(offset * 8 + 5) // 6 : (offset + len(value)) * 8 // 6])
    return found
