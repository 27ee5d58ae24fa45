"""Reads a store on a server, with one request for each call unless that asks for very much."""

import inspect
import time
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import wraps
from itertools import chain
from typing import Any, Concatenate, ParamSpec, TypeVar, get_origin

from crumbs_core.errors import CrumbsError, NewerFormat
from crumbs_core.model.attachments import AttachmentKey, digest_of
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.huge_bundles import Abridge, Selection
from crumbs_core.model.lines import parse_lines
from crumbs_core.model.overview import Overview
from crumbs_core.storage.decoding import decode_bundle
from crumbs_core.storage.interface import Entry, Filter, Hit, PageStart, Reader, Store, microseconds
from crumbs_core.storage.remote.calls import MAX_ITEMS, MAX_ROWS, read_result, write_arguments
from crumbs_core.storage.remote.connection import Connection
from crumbs_core.storage.remote.contents import Part, lines_of, part_bundle, unpack
from crumbs_core.storage.remote.errors import Busy, NotCrumbs, printable

P = ParamSpec("P")
T = TypeVar("T")

_PATIENCE_SECONDS = 3
"""How long one call waits, in all, for a server that names a time to try again."""


def _forwarded(
    method: Callable[Concatenate[Any, P], T], *, in_parts: bool = False
) -> Callable[Concatenate["RemoteReader", P], T]:
    """With `in_parts`, the first argument has many items, each of which is answered without regard to the others."""
    signature = inspect.signature(method)
    collections = [name for name, one in signature.parameters.items() if get_origin(one.annotation) is Collection]

    @wraps(method)
    def forward(self: "RemoteReader", /, *args: P.args, **kwargs: P.kwargs) -> Any:
        _, *given = signature.bind(self, *args, **kwargs).arguments.items()
        given = [(name, list(value) if name in collections else value) for name, value in given]
        if not in_parts:
            return self._call(method, **dict(given))
        (name, items), others = given[0], dict(given[1:])
        items, result = list(items), signature.return_annotation()
        for start in range(0, len(items), MAX_ITEMS):
            part = self._call(method, **{name: items[start : start + MAX_ITEMS]}, **others)
            result = result + part if isinstance(part, list) else result | part
        if isinstance(result, list) and len(result) != len(items):
            raise self._unreadable()
        return result

    return forward


class RemoteReader:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.index_incomplete = False

    best_hits = _forwarded(Reader.best_hits)
    catch_up = _forwarded(Reader.catch_up)
    code_paths = _forwarded(Reader.code_paths, in_parts=True)
    complete_ids = _forwarded(Reader.complete_ids, in_parts=True)
    count_hits = _forwarded(Reader.count_hits)
    facets = _forwarded(Reader.facets)
    first_events = _forwarded(Reader.first_events, in_parts=True)
    latest = _forwarded(Reader.latest)
    lookup = _forwarded(Reader.lookup, in_parts=True)
    occurrences = _forwarded(Reader.occurrences, in_parts=True)
    overviews = _forwarded(Reader.overviews, in_parts=True)
    received_commits = _forwarded(Reader.received_commits, in_parts=True)
    removed = _forwarded(Reader.removed)
    repeats = _forwarded(Reader.repeats, in_parts=True)
    similar_ids = _forwarded(Reader.similar_ids, in_parts=True)
    sizes = _forwarded(Reader.sizes, in_parts=True)
    totals = _forwarded(Reader.totals)
    masks = _forwarded(Store.masks, in_parts=True)
    revision = _forwarded(Store.revision)

    def close(self) -> None:
        """The connection stays open for the store's next reader."""

    def problems(self) -> list[str]:
        return list(map(printable, self._call(Reader.problems)))

    def entries(
        self,
        chosen: Filter,
        *,
        grouped: bool = False,
        limit: int | None = None,
        start: PageStart | None = None,
        wait: bool = True,
    ) -> list[Entry]:
        arguments = {"chosen": chosen, "grouped": grouped, "wait": wait}
        return self._paged(Reader.entries, arguments, limit, start, lambda entry: entry.overview.started)

    def search(
        self, query: str, chosen: Filter, *, limit: int | None = None, start: PageStart | None = None
    ) -> list[Hit]:
        return self._paged(Reader.search, {"query": query, "chosen": chosen}, limit, start, lambda hit: hit.event.ts)

    def load(
        self, ids: Collection[str], *, abridge: Abridge = "huge", selection: Selection | None = None
    ) -> dict[str, Bundle | CrumbsError]:
        return {
            part.bundle: self._streamed(part.bundle) if part.is_large else part_bundle(part, content)
            for part, content in self._parts("load", "ids", list(ids), abridge=abridge, selection=selection)
        }

    def sealed_lines(self, bundle_id: str) -> Generator[bytes, None, None]:
        body = write_arguments({"bundle_id": bundle_id})

        def begin() -> tuple[bytes, Generator[bytes, None, None]]:
            pieces = self._connection.stream("sealed_lines", body)
            return next(pieces, b""), pieces

        first, rest = _patiently(begin)
        with closing(rest):
            yield from lines_of(chain([first], rest))

    def attachments(self, keys: Collection[AttachmentKey]) -> dict[AttachmentKey, bytes]:
        parts = self._parts("attachments", "keys", list(keys))
        found = {AttachmentKey(part.bundle, digest_of(content)): content for part, content in parts}
        return {key: found[key] for key in keys if key in found}

    def received_excerpts(self, subject: str) -> list[Bundle]:
        with self._checking():
            _, parts = unpack(self._post("received_excerpts", {"subject": subject}))
        return [excerpt for part in parts if isinstance(excerpt := part_bundle(*part), Bundle)]

    def _post(self, name: str, arguments: dict[str, Any]) -> bytes:
        return _patiently(lambda: self._connection.post(name, write_arguments(arguments)))

    def _call(self, method: Callable[..., Any], /, **arguments: Any) -> Any:
        with self._checking():
            result, incomplete = read_result(method, self._post(method.__name__, arguments))
        self.index_incomplete |= incomplete
        return result

    def _paged(
        self,
        method: Callable[..., list[T]],
        arguments: dict[str, Any],
        limit: int | None,
        start: PageStart | None,
        time_of: Callable[[T], float],
    ) -> list[T]:
        rows: list[T] = []
        while True:
            wanted = MAX_ROWS if limit is None else min(MAX_ROWS, limit - len(rows))
            page = self._call(method, **arguments, limit=wanted, start=start)
            rows += page
            if len(page) < MAX_ROWS or (limit is not None and len(rows) >= limit):
                return rows
            times = [microseconds(time_of(row)) for row in page]
            earlier = start[1] if start and start[0] == times[-1] else 0
            start = (times[-1], earlier + times.count(times[-1]))

    def _parts(
        self, name: str, argument: str, wanted: Sequence[object], **others: object
    ) -> Iterator[tuple[Part, bytes]]:
        while wanted:
            with self._checking():
                done, parts = unpack(self._post(name, {argument: wanted[:MAX_ITEMS], **others}))
            if done < 1:
                raise self._unreadable()
            yield from parts
            wanted = wanted[done:]

    def _streamed(self, bundle_id: str) -> Bundle | CrumbsError:
        known = self.overviews([bundle_id]).get(bundle_id, Overview())
        try:
            with closing(self.sealed_lines(bundle_id)) as lines:
                bundle = decode_bundle(bundle_id, parse_lines(lines))
        except NewerFormat as error:
            return error
        bundle.note_losses(known.events + known.missing)
        return bundle

    @contextmanager
    def _checking(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, OverflowError) as error:
            raise self._unreadable() from error

    def _unreadable(self) -> NotCrumbs:
        return NotCrumbs(
            f"The reply from {self._connection.url} is not one that this Crumbs can read. "
            "Check CRUMBS_URL, or upgrade Crumbs."
        )


def _patiently(call: Callable[[], T]) -> T:
    patience = float(_PATIENCE_SECONDS)
    while True:
        try:
            return call()
        except Busy as busy:
            if not busy.retry_after or (patience := patience - busy.retry_after) < 0:
                raise
            time.sleep(busy.retry_after)
