"""A file as the formats see it: unpacked, as UTF-8 text, and read no more than needed."""

import codecs
import hashlib
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import IO, Any, cast

import orjson
import webencodings

from crumbs_core.parsing.bodies import MAX_VALUES, too_many_values
from crumbs_core.storage.interface import Store
from crumbs_ingest.importers.compression import UnpackLimit, as_stream, chunks, decompressed
from crumbs_ingest.importers.errors import NotForImport as NotForImport
from crumbs_ingest.importers.errors import Refused as Refused

HEAD_BYTES = 2**16
MAX_DOCUMENT = 256 * 2**20
"""For a format that is parsed whole, for one line of JSON, and for a file in an archive."""
MAX_LINES = 50_000_000
ZIP = b"PK\x03\x04"
_COMPRESSION_SUFFIXES = (".gz", ".zst", ".bz2", ".xz")
_OPENS_AS_JSON = re.compile(rb'\s*(?:\{\s*["}]|\[\s*(?:\{\s*["}]|\[\s*[\[{]|\]\s*$|"))')
_WRAPPED_JSON = re.compile(rb"(?:\s*+(?:```|//|#).*+)++" + _OPENS_AS_JSON.pattern)
# No decoder gives a lone surrogate, so it tells a byte that could not be read from a U+FFFD that the file really has.
_UNREADABLE, _MARK_UNREADABLE = "\udc80", "crumbs.mark"
codecs.register_error(_MARK_UNREADABLE, lambda error: (_UNREADABLE, cast(UnicodeDecodeError, error).end))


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
    """Each `open` starts again from the first byte. `content` stands in for a pipe, or for a file in an archive."""

    def __init__(
        self, path: Path, *, named: bool = True, content: bytes | None = None, allowance: UnpackLimit | None = None
    ) -> None:
        self.path = path
        self.named = named
        """Whether the user named this very file, and not a folder around it."""
        self.on_disk = content is None
        self.allowance = allowance or UnpackLimit(path.stat().st_size if content is None else len(content))
        self.is_text = True
        """A format that reads the bytes as they are clears it."""
        self.unreadable_line: int | None = None
        """The first line read so far that has bytes which are not valid in its encoding."""
        self.skipped: Counter[str] = Counter()
        self.remarks: list[str] = []
        self.consumed = 0
        """The bytes that a streaming format has read, by which the driver bounds what it holds in memory."""
        self.store: Store | None = None
        """The store that the import writes to, for a format that must know what is there already."""
        self._content = content
        self._encoding = "utf-8"

    def skip(self, reason: str, count: int = 1) -> None:
        """Count records that are left out. The command reports `skipped 3 records: <reason>`."""
        self.skipped[reason] += count

    def remark(self, text: str) -> None:
        """Leave a sentence for the command to report, once."""
        if text not in self.remarks:
            self.remarks.append(text)

    def reread_as(self, encoding: str) -> None:
        """From now on, decode the file by the encoding that it declares."""
        self._encoding, self.unreadable_line = encoding, None

    @property
    def name(self) -> str:
        """The file's name without the suffix of its compression."""
        return self.path.stem if self.path.suffix in _COMPRESSION_SUFFIXES else self.path.name

    @contextmanager
    def open_bytes(self) -> Iterator[io.BufferedReader]:
        """The content as it is, for a binary format. It can seek unless the file is compressed."""
        raw: Any = io.FileIO(self.path) if self._content is None else io.BytesIO(self._content)
        with io.BufferedReader(raw, HEAD_BYTES) as stream:
            yield decompressed(stream, partial(self.allowance.use, ("decompressed", self.path)))

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The content as valid UTF-8. A byte order mark names its encoding, and without one it is UTF-8."""
        with self.open_bytes() as stream:
            yield as_stream(self._as_utf8(stream))

    def _as_utf8(self, stream: IO[bytes]) -> Iterator[bytes]:
        texts, _ = webencodings.iter_decode(chunks(stream.read), self._encoding, _MARK_UNREADABLE)
        line = 1
        for text in texts:
            before, unreadable, _ = text.partition(_UNREADABLE)
            line += before.count("\n")
            if unreadable and self.unreadable_line is None:
                self.unreadable_line = line
            yield text.replace(_UNREADABLE, "\ufffd").encode()

    @cached_property
    def first_bytes(self) -> bytes:
        """The first 64 kB of the content as it is."""
        with self.open_bytes() as stream:
            return stream.read(HEAD_BYTES)

    @cached_property
    def head(self) -> bytes:
        """The first 64 kB of the content as UTF-8."""
        unreadable_line = self.unreadable_line
        with self.open() as stream:
            head = stream.read(HEAD_BYTES)
        self.unreadable_line = unreadable_line  # the file may turn out to be no text
        return head

    @cached_property
    def digest(self) -> str:
        """Of the content, however it was packed; it can serve as a bundle's id. It also proves the packing whole."""
        digest, lines = hashlib.sha256(), 0
        with self.open() if self.is_text else self.open_bytes() as stream:
            for chunk in chunks(stream.read):
                digest.update(chunk)
                if (lines := lines + chunk.count(b"\n")) > MAX_LINES:
                    raise Refused(f"it has more than {MAX_LINES:,} lines; import a part of it, as `tail` gives")
        return digest.hexdigest()[:32]

    def read(self) -> bytes:
        """The whole content as UTF-8. Raises `Refused` past `MAX_DOCUMENT`."""
        return self._whole(self.open())

    def read_bytes(self) -> bytes:
        """The whole content as it is, for a binary format. Raises `Refused` past `MAX_DOCUMENT`."""
        return self._whole(self.open_bytes())

    def _whole(self, opened: AbstractContextManager[IO[bytes]]) -> bytes:
        if self.on_disk and self.path.stat().st_size > MAX_DOCUMENT:
            raise too_large()
        with opened as stream:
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

    def objects(self) -> Iterable[Any]:
        """The file's JSON objects, whether it holds one, a list of them, or one on each line."""
        if self.first_record:
            return (record for _, record in self.records())
        document: Iterable[Any] = self.whole_document()
        return [document] if isinstance(document, dict) else document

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
