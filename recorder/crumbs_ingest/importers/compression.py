"""Streams that gzip, zstd, bzip2 or xz compressed, unpacked in memory and within limits."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import zstandard

from crumbs_ingest.importers.errors import Refused

MAX_UNPACKED = 16 * 2**30
MAX_RATIO = 500
"""Past `ANY_RATIO_UP_TO`, content may be so many times the size of its file. Logs and traces pack 5 to 50 times."""
ANY_RATIO_UP_TO = 256 * 2**20
CHUNK = 2**16
_BZIP2 = re.compile(rb"BZh[1-9]1AY&SY")


class UnpackLimit:
    """How much one file may unpack to. All that an archive holds, at any depth, shares the archive's allowance."""

    def __init__(self, packed_size: int) -> None:
        if packed_size > MAX_UNPACKED:
            raise _too_much()
        self._limit = max(ANY_RATIO_UP_TO, MAX_RATIO * packed_size)
        self._sizes: dict[object, int] = {}
        self._total = 0

    def use(self, owner: object, size: int) -> None:
        """Note that `owner` unpacks to at least `size` bytes, however often it is read. Raises `Refused`."""
        known = self._sizes.get(owner, 0)
        if size > known:
            self._sizes[owner] = size
            self._total += size - known
        self.check()

    def check(self) -> None:
        """Raise `Refused` if the allowance is used up."""
        if self._total > MAX_UNPACKED:
            raise _too_much()
        if self._total > self._limit:
            raise Refused(f"it unpacks to more than {MAX_RATIO} times its size; if that is right, unpack it first")


def decompressed(stream: io.BufferedReader, count: Callable[[int], None]) -> io.BufferedReader:
    """The stream itself if it is not compressed. `count` is told the size so far, and may raise."""
    opening = stream.peek(10)
    if opening.startswith(b"\x1f\x8b"):
        pieces = chunks(gzip.GzipFile(fileobj=stream).read1)
    elif opening.startswith(b"\x28\xb5\x2f\xfd"):
        pieces = _unpack_zstd(stream)
    elif opening.startswith(b"\xfd7zXZ\0"):
        pieces = chunks(lzma.LZMAFile(stream).read1)  # noqa: SIM115, the caller closes the stream
    elif _BZIP2.match(opening):
        pieces = chunks(bz2.BZ2File(stream).read1)
    else:
        return stream
    return as_stream(_counted(pieces, count))


def chunks(read: Callable[[int], bytes]) -> Iterator[bytes]:
    """All that `read` gives, a piece at a time."""
    return iter(lambda: read(CHUNK), b"")


def as_stream(pieces: Iterator[bytes]) -> io.BufferedReader:
    """Pieces of bytes as a stream that cannot seek."""
    return io.BufferedReader(_Pieces(pieces), CHUNK)


def _too_much() -> Refused:
    return Refused(f"it holds more than {MAX_UNPACKED >> 30} GB; import a part of it")


def _counted(pieces: Iterator[bytes], count: Callable[[int], None]) -> Iterator[bytes]:
    size = 0
    try:
        for piece in pieces:
            count(size := size + len(piece))
            yield piece
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zstandard.ZstdError) as error:
        raise Refused(f"its compression is broken or cut short ({error})") from error


def _unpack_zstd(stream: io.BufferedReader) -> Iterator[bytes]:
    """The library's own reader takes a file that is cut short for a whole one. Small steps keep the output small."""
    frame = zstandard.ZstdDecompressor().decompressobj()
    while packed := frame.unused_data or stream.read(256):
        if frame.eof:
            frame = zstandard.ZstdDecompressor().decompressobj()
        yield frame.decompress(packed)
    if not frame.eof:
        raise EOFError("the zstd data ends too early")


class _Pieces(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = filter(None, pieces)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._pieces, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size
