"""A file as the formats see it: unpacked, in UTF-8 if it had a byte order mark, and read no more than needed."""

import codecs
import gzip
import hashlib
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, Any, cast

import orjson
import zstandard

from crumbs_recorder._errors import CrumbsError
from crumbs_recorder._format.bodies import MAX_VALUES, too_many_values
from crumbs_recorder._store.files import Store

HEAD_BYTES = 2**16
MAX_DOCUMENT = 256 * 2**20
"""For a format that is parsed whole, and for one line of JSON."""
MAX_UNPACKED = 16 * 2**30
MAX_PACKING = 500
"""Past `MAX_DOCUMENT`, content may be so many times the size of its file. Logs and traces pack 5 to 50 times."""
MAX_LINES = 50_000_000
_CHUNK = 2**20
_OPENS_AS_JSON = re.compile(rb'\s*(?:\{\s*["}]|\[\s*(?:\{\s*["}]|\[\s*[\[{]|\]\s*$|"))')
_WRAPPED_JSON = re.compile(rb"(?:\s*+(?:```|//|#).*+)++" + _OPENS_AS_JSON.pattern)


class Refused(CrumbsError):
    """The file is broken, too large or of a version that is not supported. The message is the reason."""


class NotForImport(CrumbsError):
    """The file is known, and holds nothing to import. In a folder it is passed over in silence."""


def parse_json(raw: bytes) -> Any:
    """Raises ValueError. What orjson refuses but programs do write, such as lone surrogates and NaN, is accepted."""
    if too_many_values(raw):
        raise Refused(f"its JSON has more than {MAX_VALUES:,} values in one piece; export a part of it")
    try:
        return orjson.loads(raw)
    except orjson.JSONDecodeError:
        try:
            return json.loads(raw.decode("utf-8", "replace"))
        except RecursionError:
            raise ValueError("it is nested too deeply") from None


def too_large() -> Refused:
    return Refused(f"it is larger than {MAX_DOCUMENT >> 20} MB, the limit for what is read whole; export a part of it")


class File:
    """Each `open` starts again from the first byte. `content` stands in for a file that can be read only once."""

    def __init__(self, path: Path, *, named: bool = True, content: bytes | None = None) -> None:
        self.path = path
        self.named = named
        """Whether the user named this very file, and not a folder around it."""
        self.skipped: Counter[str] = Counter()
        self.remarks: list[str] = []
        self.consumed = 0
        """The bytes that a streaming format has read, by which the driver bounds what it holds in memory."""
        self.store: Store | None = None
        """The store that the import writes to, for a format that must know what is there already."""
        self._content = content

    def skip(self, reason: str, count: int = 1) -> None:
        """Count records that are left out. The command reports `skipped 3 records: <reason>`."""
        self.skipped[reason] += count

    def remark(self, text: str) -> None:
        """Leave a sentence for the command to report, once."""
        if text not in self.remarks:
            self.remarks.append(text)

    @property
    def name(self) -> str:
        """The file's name without the suffix of its compression."""
        return self.path.name.removesuffix(".gz").removesuffix(".zst")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content. Only that of a plain file can seek."""
        with ExitStack() as stack:
            stream: Any = stack.enter_context(
                self.path.open("rb", HEAD_BYTES)
                if self._content is None
                else io.BufferedReader(io.BytesIO(self._content))
            )
            if (size := self.path.stat().st_size if self._content is None else len(self._content)) > MAX_UNPACKED:
                raise _too_much()
            if stream.peek(2).startswith(b"\x1f\x8b"):
                stream = _unpacked(_chunks(stack.enter_context(gzip.GzipFile(fileobj=stream)).read1), size)
            elif stream.peek(4).startswith(b"\x28\xb5\x2f\xfd"):
                stream = _unpacked(_unpack_zstd(stream), size)
            if stream.peek(3).startswith(codecs.BOM_UTF8):
                stream.read(3)
            elif stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                text = codecs.iterdecode(_chunks(stream.read), "utf-16", "replace")
                stream = io.BufferedReader(_Chunks(part.encode() for part in text), HEAD_BYTES)
            yield cast(IO[bytes], stream)

    @cached_property
    def head(self) -> bytes:
        """The first 64 kB of the content."""
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @cached_property
    def digest(self) -> str:
        """Of the content, however it was packed; it can serve as a bundle's id. It also proves the packing whole."""
        digest, lines = hashlib.sha256(), 0
        with self.open() as stream:
            for chunk in _chunks(stream.read):
                digest.update(chunk)
                if (lines := lines + chunk.count(b"\n")) > MAX_LINES:
                    raise Refused(f"it has more than {MAX_LINES:,} lines; import a part of it, as `tail` gives")
        return digest.hexdigest()[:32]

    def read(self) -> bytes:
        """The whole content. Raises `Refused` past `MAX_DOCUMENT`."""
        if self._content is None and self.path.stat().st_size > MAX_DOCUMENT:
            raise too_large()
        with self.open() as stream:
            content = stream.read(MAX_DOCUMENT + 1)
        if len(content) > MAX_DOCUMENT:
            raise too_large()
        return content

    @property
    def opens_as_json(self) -> bool:
        """Whether it starts as a JSON object or list would, which `[12:00] started` does not."""
        return _OPENS_AS_JSON.match(self.head) is not None

    @property
    def wraps_json(self) -> bool:
        """Whether JSON starts after a Markdown fence or comment lines, as when it was copied from a ticket."""
        return _WRAPPED_JSON.match(self.head) is not None

    @property
    def document(self) -> Any:
        """The parsed content, or None if it is not one JSON object or list within the limit."""
        return self._parsed[0]

    def whole_document(self) -> Any:
        """As `document`, but raises `Refused` with the reason."""
        if self._parsed[1]:
            raise Refused(self._parsed[1])
        return self._parsed[0]

    @cached_property
    def first_record(self) -> dict[str, Any] | None:
        """The first line, if it is a whole JSON object."""
        if not (self.opens_as_json and self.head.lstrip().startswith(b"{")):
            return None
        try:
            record: dict[str, Any] = parse_json(next(self.lines())[1])
        except ValueError:
            return None
        return record

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """Each line that is not blank, with its number from 1. Lines end at LF only."""
        with self.open() as stream:
            for number, line in enumerate(iter(lambda: stream.readline(MAX_DOCUMENT + 1), b""), 1):
                if len(line) > MAX_DOCUMENT:
                    raise too_large()
                self.consumed += len(line)
                if not line.isspace():
                    yield number, line

    def records(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Each line that is a JSON object, with its number. The others are counted as skipped."""
        for number, line in self.lines():
            try:
                record = parse_json(line)
            except ValueError:
                record = None
            if isinstance(record, dict):
                yield number, record
            else:
                self.skip("not a whole JSON object")

    @cached_property
    def _parsed(self) -> tuple[Any, str]:
        if not self.opens_as_json:
            return None, "it is not JSON"
        if self.first_record is not None:
            lines = self.lines()
            next(lines)
            return (None, "more follows its first JSON value") if next(lines, None) else (self.first_record, "")
        try:
            return parse_json(self.read()), ""
        except Refused as error:
            return None, str(error)
        except ValueError as error:
            return None, f"its JSON is broken or cut short ({error})"


def _chunks(read: Callable[[int], bytes]) -> Iterator[bytes]:
    return iter(lambda: read(_CHUNK), b"")


def _too_much() -> Refused:
    return Refused(f"it holds more than {MAX_UNPACKED >> 30} GB; import a part of it")


def _unpacked(pieces: Iterator[bytes], packed_size: int) -> IO[bytes]:
    def counted() -> Iterator[bytes]:
        size = 0
        for piece in pieces:
            if (size := size + len(piece)) > MAX_UNPACKED:
                raise _too_much()
            if size > max(MAX_DOCUMENT, MAX_PACKING * packed_size):
                raise Refused(
                    f"it unpacks to more than {MAX_PACKING} times its size; if that is right, unpack it first"
                )
            yield piece

    return io.BufferedReader(_Chunks(counted()), HEAD_BYTES)


def _unpack_zstd(stream: IO[bytes]) -> Iterator[bytes]:
    """The library's own reader takes a file that is cut short for a whole one. Small steps keep the output small."""
    frame = zstandard.ZstdDecompressor().decompressobj()
    while packed := frame.unused_data or stream.read(256):
        if frame.eof:
            frame = zstandard.ZstdDecompressor().decompressobj()
        yield frame.decompress(packed)
    if not frame.eof:
        raise EOFError("the zstd data ends too early")


class _Chunks(io.RawIOBase):
    """Pieces of bytes as a stream."""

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
