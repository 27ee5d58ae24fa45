"""Sends chained bundles to a server with the write token, and asks with the read token how far it has them."""

import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import closing
from typing import NamedTuple

import orjson
from pydantic import TypeAdapter, ValidationError

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.interface import Store
from crumbs_core.storage.remote.connection import Connection
from crumbs_core.storage.remote.errors import Busy, NotCrumbs, Rejected, Unreachable
from crumbs_core.storage.remote.parts import MAX_REQUEST, USUAL_BYTES, Part, encode, halves, hash_of, identity_of

ADOPT, HEADS = "adopt", "heads"
MAX_HEADS = 500
_WAITS = (0.2, 1.0, 3.0)
_LONGEST_WAIT = 60.0
_MEDIA_TYPE = "application/octet-stream"


class Head(NamedTuple):
    """The beginning of a stored bundle, up to a length that was asked about."""

    first: str
    """The `identity_of` its first line."""
    events: int
    hash: str
    size: int
    """The bytes of all of its lines."""


_HEADS = TypeAdapter(dict[str, Head | None])
_LENGTHS = TypeAdapter(dict[str, int])


def send_parts(connection: Connection, parts: Iterable[Part]) -> dict[str, str]:
    """Return the reason for each bundle that the server refuses as it is. The reply says nothing of what it holds."""
    refused: dict[str, str] = {}

    def send(group: list[Part]) -> None:
        if not (group := [part for part in group if part.bundle not in refused]):
            return
        try:
            if len(body := b"".join(map(encode, group))) > MAX_REQUEST:
                raise Rejected(f"One of its events takes more than the {MAX_REQUEST >> 20} MiB of a request.", 413)
            _post(connection, ADOPT, body)
        except Rejected as error:
            if error.status not in (400, 413):
                raise
            if len(group) == 1 and error.status == 413 and len(group[0].lines) > 1:
                group = halves(group[0])
            if len(group) == 1:
                refused[group[0].bundle] = str(error)
            else:
                send(group[: len(group) // 2])
                send(group[len(group) // 2 :])

    waiting: dict[str, Part] = {}
    size = 0
    for part in parts:
        if size >= USUAL_BYTES or part.bundle in waiting:
            send([*waiting.values()])
            waiting, size = {}, 0
        waiting[part.bundle] = part
        size += sum(map(len, [*part.lines, *part.attachments.values(), *part.excerpts.values()]))
    send([*waiting.values()])
    return refused


def ask_heads(connection: Connection, lengths: Mapping[str, int]) -> dict[str, Head | None]:
    """Return up to `MAX_HEADS` bundles' heads. One that was removed has None, and an unknown one is left out."""
    try:
        return _HEADS.validate_json(_post(connection, HEADS, orjson.dumps(lengths)))
    except ValidationError:
        raise NotCrumbs(f"{connection.url} answers, but not as a Crumbs server does. Check CRUMBS_URL.") from None


def read_lengths(body: bytes) -> dict[str, int]:
    """Return what `ask_heads` sent. Raises `CrumbsError`."""
    try:
        if len(lengths := _LENGTHS.validate_json(body, strict=True)) <= MAX_HEADS:
            return lengths
    except ValidationError:
        pass
    raise CrumbsError(f"The body must give the lengths of up to {MAX_HEADS} bundles.")


def answer_heads(store: Store, lengths: Mapping[str, int], removed: Collection[str]) -> bytes:
    heads: dict[str, tuple[str, int, str, int] | None] = dict.fromkeys(removed)
    with closing(store.reader()) as reader:
        for cid, size in reader.sizes(lengths.keys() - set(removed)).items():
            first, events, last = b"", 0, b""
            for line in reader.sealed_lines(cid):
                if events >= lengths[cid]:
                    break
                first, events, last = first or line, events + 1, line
            if events:
                heads[cid] = (identity_of(first), events, hash_of(last), size)
    return orjson.dumps(heads)


def _post(connection: Connection, name: str, body: bytes) -> bytes:
    """Try again after as long as a rate limit asks, and for a few seconds if the server is away."""
    for wait in _WAITS:
        try:
            return connection.post(name, body, media_type=_MEDIA_TYPE)
        except Busy as error:
            time.sleep(min(max(error.retry_after or 0, wait), _LONGEST_WAIT))
        except Unreachable:
            time.sleep(wait)
    return connection.post(name, body, media_type=_MEDIA_TYPE)
