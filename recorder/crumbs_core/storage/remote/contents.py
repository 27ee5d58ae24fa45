"""How bundles and attachments travel: a line of JSON that lists the parts, and then their bytes."""

import io
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import orjson
from pydantic import TypeAdapter

from crumbs_core.errors import CrumbsError, NewerFormat, StoreError
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.huge_bundles import Abridgement
from crumbs_core.model.lines import parse_lines
from crumbs_core.model.overview import Overview
from crumbs_core.storage.decoding import decode_bundle
from crumbs_core.storage.remote.calls import check_ids
from crumbs_core.storage.remote.errors import printable

MAX_CONTENT = 32 * 2**20
"""A reply ends once it has about this many bytes, and says how many of the things asked for it has dealt with."""


class Part(NamedTuple):
    """A bundle or an attachment."""

    bundle: str
    size: int = 0
    damaged: tuple[int, ...] = ()
    torn: bool = False
    missing: int = 0
    error: str = ""
    """Why the bundle cannot be read."""
    is_newer: bool = False
    is_large: bool = False
    """The bundle is not in the reply, and must be streamed by itself."""
    abridged: tuple[Overview, Abridgement] | None = None


_HEADER = TypeAdapter(tuple[int, list[Part]])


def pack(done: int, parts: Iterable[tuple[Part, bytes]]) -> bytes:
    parts = list(parts)
    header = orjson.dumps([done, [list(part._replace(size=len(content))) for part, content in parts]])
    return b"".join([header, b"\n", *(content for _, content in parts)])


def unpack(body: bytes) -> tuple[int, list[tuple[Part, bytes]]]:
    """Return how many of the things asked for were dealt with, and the parts. Raises `ValueError`."""
    stream = io.BytesIO(body)
    done, parts = _HEADER.validate_json(stream.readline())
    check_ids(part.bundle for part in parts)
    if sum(abs(part.size) for part in parts) != len(body) - stream.tell():
        raise ValueError("not the announced size")
    return done, [(part, stream.read(part.size)) for part in parts]


def bundle_part(bundle_id: str, bundle: Bundle | CrumbsError) -> tuple[Part, bytes]:
    """The content is the lines that could be read."""
    if isinstance(bundle, CrumbsError):
        return Part(bundle_id, error=str(bundle), is_newer=isinstance(bundle, NewerFormat)), b""
    lines = b"".join(orjson.dumps(event.record, option=orjson.OPT_APPEND_NEWLINE) for event in bundle.stored)
    abridged = (bundle.overview, bundle.abridged) if bundle.abridged else None
    return Part(bundle_id, 0, tuple(bundle.damaged), bundle.torn, bundle.overview.missing, abridged=abridged), lines


def part_bundle(part: Part, content: bytes) -> Bundle | CrumbsError:
    if part.error:
        return (NewerFormat if part.is_newer else StoreError)(printable(part.error))
    try:
        bundle = decode_bundle(part.bundle, parse_lines(io.BytesIO(content)))
    except NewerFormat as error:
        return error
    bundle.damaged += part.damaged
    bundle.torn = part.torn
    if part.abridged:
        bundle.overview, bundle.abridged = part.abridged
    if part.missing:
        bundle.overview.missing = part.missing
    return bundle


def lines_of(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Cut a stream into lines, wherever its pieces end."""
    begun: list[bytes] = []
    for piece in pieces:
        for line in io.BytesIO(piece):
            begun.append(line)
            if line.endswith(b"\n"):
                yield b"".join(begun)
                begun.clear()
    if begun:
        yield b"".join(begun)
