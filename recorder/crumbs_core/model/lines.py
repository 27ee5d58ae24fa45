"""Hash-chained JSON lines, as bundles and the ledger store them."""

import codecs
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any, NamedTuple

import orjson

from crumbs_core.errors import NewerFormat

FORMAT_VERSION = 2
"""The newest format that this release knows. It adds attachments."""
FIRST_VERSION = 1
HASH_KEY = b',"hash":"'


class Line(NamedTuple):
    """A stored line: its bytes, and what they say."""

    raw: bytes
    record: dict[str, Any] | None
    """None if the line is not a JSON object."""

    @property
    def torn(self) -> bool:
        """Whether this is a last line whose write has not finished, or never will."""
        return self.record is None and not self.raw.endswith(b"\n")


def chain_hash(previous: str, body: bytes) -> str:
    """Return the hash of a line whose bytes before `,"hash":"` are `body`. The first line's `previous` is empty."""
    return sha256(previous.encode() + body).hexdigest()


def seal(record: dict[str, Any], previous: str) -> tuple[bytes, str]:
    """Return the stored line for a record, and its hash."""
    body = orjson.dumps(record)[:-1]
    digest = chain_hash(previous, body)
    return b'%b%b%b"}\n' % (body, HASH_KEY, digest.encode()), digest


def reseal_record(record: dict[str, Any], previous: str) -> tuple[bytes, str]:
    """As `seal`, for an event that may have had a version and a hash before it was changed."""
    fields = {key: value for key, value in record.items() if key not in ("v", "hash")}
    return seal({"v": version_for(fields), **fields}, previous)


def version_for(fields: dict[str, Any]) -> int:
    """Return the lowest version that holds an event, so that an earlier release refuses only what it must."""
    return FORMAT_VERSION if isinstance(fields.get("attachment"), dict) else FIRST_VERSION


def claimed_hash(line: Line) -> str:
    """Return the hash that is written on a line."""
    return str((line.record or {}).get("hash", ""))


def follows(line: Line, previous: str) -> bool:
    """Whether a line's hash fits its bytes and the hash before it. A BOM or a CRLF changes nothing that it says."""
    body, _, ending = line.raw.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n").rpartition(HASH_KEY)
    return line.record is not None and ending == b'%b"}' % chain_hash(previous, body).encode()


def parse_line(raw: bytes) -> dict[str, Any] | None:
    """Return the object on a line, or None if there is none."""
    try:
        record = orjson.loads(raw.removeprefix(codecs.BOM_UTF8))
    except orjson.JSONDecodeError:
        return None
    return record if isinstance(record, dict) else None


def parse_lines(raw_lines: Iterable[bytes]) -> Iterator[Line]:
    """Yield each line that is not blank."""
    for raw in raw_lines:
        if not raw.isspace():
            yield Line(raw, parse_line(raw))
        if not raw.endswith(b"\n"):
            return  # what a writer adds from here on is the rest of this line, not a new one


def is_newer(record: dict[str, Any]) -> bool:
    """Whether a later release wrote this record."""
    version = record.get("v")
    return isinstance(version, int) and version > FORMAT_VERSION


def newer_format(what: str, record: dict[str, Any]) -> NewerFormat:
    """Return the error for a record that `is_newer`."""
    return NewerFormat(
        f"{what} has format version {record['v']}, and this Crumbs knows version {FORMAT_VERSION}. Upgrade Crumbs."
    )
