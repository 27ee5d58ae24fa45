"""Chained bundles as they are sent to a server, in parts that each fit a request.

A request is a row of parts. Each is a line of JSON that gives the sizes of what follows it: the bundle's lines, their
attachments, and the lines of each excerpt.
"""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import orjson
from pydantic import BaseModel, NonNegativeInt, ValidationError

from crumbs_core.errors import CrumbsError
from crumbs_core.model.attachments import MAX_ATTACHMENT_BYTES, AttachmentKey, attachment_key, digest_of
from crumbs_core.model.lines import claimed_hash, parse_line, parse_lines

USUAL_BYTES = 2 * 2**20
"""A part, and a request, ends with the event that brings it to this size."""
MAX_REQUEST = 2 * MAX_ATTACHMENT_BYTES


@dataclass
class Part:
    bundle: str
    start: int
    """How many of the bundle's lines come before these."""
    previous: str
    """The hash of the last of those."""
    first: str
    """The `identity_of` the bundle's first line."""
    lines: list[bytes] = field(default_factory=list)
    attachments: dict[AttachmentKey, bytes] = field(default_factory=dict)
    commits: dict[str, dict[str, Any]] = field(default_factory=dict)
    """As in an export's manifest, by the bundle's or an excerpt's id. Only a first part has these, or excerpts."""
    excerpts: dict[str, bytes] = field(default_factory=dict)


class _Header(BaseModel):
    bundle: str
    start: NonNegativeInt
    previous: str
    first: str
    lines: NonNegativeInt
    attachments: list[NonNegativeInt]
    commits: dict[str, dict[str, Any]]
    excerpts: dict[str, NonNegativeInt]


def hash_of(raw: bytes) -> str:
    """Return the hash that is written on a line."""
    return "".join(map(claimed_hash, parse_lines([raw])))


def identity_of(first_line: bytes) -> str:
    """Return what tells a bundle from another with the same id. Unlike a hash, it outlasts being sealed anew."""
    record = parse_line(first_line) or {}
    return f"{record.get('ts')} {record.get('id')}"


def split(
    cid: str, lines: Sequence[bytes], attachments: Mapping[AttachmentKey, bytes], start: int = 0
) -> Iterator[Part]:
    """Yield the parts of a chain from `start` on."""
    while start < len(lines):
        part, size = Part(cid, start, hash_of(lines[start - 1]) if start else "", identity_of(lines[0])), 0
        while start < len(lines) and size < USUAL_BYTES:
            part.lines.append(line := lines[start])
            start, size = start + 1, size + len(line)
            if attachments and (key := attachment_key(cid, parse_line(line))) and key in attachments:
                part.attachments[key] = attachments[key]
                size += len(attachments[key])
        yield part


def halves(part: Part) -> list[Part]:
    """Divide a part of several lines, for a server that takes less at once."""
    middle = len(part.lines) // 2
    second = Part(part.bundle, part.start + middle, hash_of(part.lines[middle - 1]), part.first, part.lines[middle:])
    divided = [replace(part, lines=part.lines[:middle]), second]
    for half in divided:
        named = {attachment_key(part.bundle, parse_line(line)) for line in half.lines}
        half.attachments = {key: content for key, content in part.attachments.items() if key in named}
    return divided


def encode(part: Part) -> bytes:
    lines = b"".join(part.lines)
    header = {
        "bundle": part.bundle,
        "start": part.start,
        "previous": part.previous,
        "first": part.first,
        "lines": len(lines),
        "attachments": list(map(len, part.attachments.values())),
        "commits": part.commits,
        "excerpts": {cid: len(content) for cid, content in part.excerpts.items()},
    }
    return b"".join([orjson.dumps(header), b"\n", lines, *part.attachments.values(), *part.excerpts.values()])


def decode(body: bytes) -> Iterator[Part]:
    """Only the framing is checked. Raises `CrumbsError`."""
    stream = io.BytesIO(body)

    def read(size: int) -> bytes:
        if size > len(body) - stream.tell():
            raise CrumbsError("A part of a bundle is shorter than its header says.")
        return stream.read(size)

    while raw := stream.readline():
        try:
            header = _Header.model_validate_json(raw, strict=True)
        except ValidationError:
            raise CrumbsError("The body is not a row of parts of bundles.") from None
        lines = list(io.BytesIO(read(header.lines)))
        attachments = {AttachmentKey(header.bundle, digest_of(one)): one for one in map(read, header.attachments)}
        excerpts = {cid: read(size) for cid, size in header.excerpts.items()}
        yield Part(
            header.bundle, header.start, header.previous, header.first, lines, attachments, header.commits, excerpts
        )
