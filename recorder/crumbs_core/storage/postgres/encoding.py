"""How values become columns: digests, labels and compressed bytes."""

import threading
from hashlib import blake2b

import orjson
import zstandard

from crumbs_core.errors import StoreError
from crumbs_core.model.overview import Overview

_LONGEST_LABEL = 1500
"""An entry of an index has room for about 2,700 bytes."""
_BLANK = vars(Overview())


class _Codecs(threading.local):
    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=3)
        self.decompressor = zstandard.ZstdDecompressor()


_codecs = _Codecs()


class Damaged(StoreError):
    """A value in the database is not what Crumbs wrote."""


def compress(content: bytes) -> bytes:
    return _codecs.compressor.compress(content)


def decompress(stored: bytes) -> bytes:
    try:
        return _codecs.decompressor.decompress(stored)
    except (zstandard.ZstdError, MemoryError) as error:
        raise Damaged("A value in the database is damaged. `crumbs verify` says which.") from error


def digest(text: str) -> int:
    """Return a `bigint` that stands for any text."""
    return int.from_bytes(blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest(), signed=True)


def key_digest(project: int, key: str) -> int:
    return digest(f"{project}|{key}")


def label(project: int, text: str) -> bytes:
    """Return the stored form of `field|value`. It begins with the project, so that no two projects share one."""
    raw = text.encode("utf-8", "replace")
    if len(raw) > _LONGEST_LABEL:  # the result is short enough to stay as it is, so a listed value can be asked for
        raw = f"{raw[: _LONGEST_LABEL - 20].decode('utf-8', 'ignore')}~{digest(text) % 2**64:016x}".encode()
    return project.to_bytes(4) + raw


def label_range(project: int, start: str) -> tuple[bytes, bytes]:
    """Return the bounds of the labels that begin with a text."""
    return label(project, start), label(project, start) + b"\xff"


def value_of(stored_label: bytes) -> str:
    return stored_label[4:].decode("utf-8", "replace").partition("|")[2]


def signature_label(project: int, signature: str) -> bytes:
    return label(project, f"signature|{digest(signature) % 2**64:016x}")


def dump_overview(overview: Overview) -> bytes:
    return orjson.dumps({field: value for field, value in vars(overview).items() if value != _BLANK[field]})


def load_overview(stored: bytes) -> Overview:
    """During an upgrade, a server of the next release may have written fields that this one does not know."""
    try:
        return Overview(**{field: value for field, value in orjson.loads(stored).items() if field in _BLANK})
    except (ValueError, AttributeError) as error:
        raise Damaged("A bundle's overview in the database is damaged. Restore it from a backup.") from error
