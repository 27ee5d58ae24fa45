"""Stores the redacted events that helpers send. Anyone with a write token can call this, and learns nothing from it."""

import threading
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import cached_property

from crumbs_core.errors import NewerFormat, StoreError
from crumbs_core.parsing.bodies import MAX_VALUES, too_many_values
from crumbs_core.storage.interface import BundleState, RedactedEvent, Store, Writer
from crumbs_core.storage.maintenance.interface import Maintenance
from crumbs_core.storage.maintenance.opening import maintenance_of
from crumbs_core.storage.remote import batches
from crumbs_core.storage.remote.batches import BadEvent, SentEvent
from crumbs_ingest.receiver import deploys
from crumbs_ingest.receiver.bodies import Refusal

_LARGE_BODY = 2**22
"""A parsed batch is many times the size of its body, so only one large one is held."""
_MAX_DEPLOYS = 20
"""Each costs the server a few queries."""


class Appender:
    """Any thread may use it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._turn = threading.Lock()
        self._idle_writers: deque[Writer] = deque()

    def __call__(self, body: bytes) -> bytes:
        """Store all of a batch, or raise `Refusal` before any of it is stored. Raises `StoreError`."""
        with self._turn if len(body) > _LARGE_BODY else nullcontext():
            self._take(body)
        return b"{}"

    def _take(self, body: bytes) -> None:
        bundles: defaultdict[str, list[SentEvent]] = defaultdict(list)
        proposed: list[SentEvent] = []
        for sent in _read(body):
            (proposed if deploys.is_proposed(sent) else bundles[sent.bundle]).append(sent)
        if len(proposed) > _MAX_DEPLOYS:
            raise Refusal(413, f"A batch may have {_MAX_DEPLOYS} deploys.")
        if bundles:
            self._store_events(bundles)
        for sent in proposed:  # last, since the runs of the code before may be in this batch
            with closing(self._store.reader()) as reader:
                deploy = deploys.decide(reader, sent.event)
            if deploy:
                self._store_events({deploy.bundle: [deploy]})

    def _store_events(self, bundles: dict[str, list[SentEvent]]) -> None:
        with self._writer() as writer:
            forgotten = self._maintenance.forgotten(bundles)
            _append(writer, {cid: own for cid, own in bundles.items() if cid not in forgotten})

    @cached_property
    def _maintenance(self) -> Maintenance:
        return maintenance_of(self._store)

    @contextmanager
    def _writer(self) -> Iterator[Writer]:
        try:
            writer = self._idle_writers.pop()
        except IndexError:
            writer = self._store.writer()
        else:
            if not self._store.exists():  # someone deleted the store to start afresh
                writer = self._store.writer()
        yield writer
        self._idle_writers.append(writer)


def _read(body: bytes) -> list[SentEvent]:
    if body.count(b"\n") > batches.MAX_EVENTS or too_many_values(body):
        raise Refusal(413, f"A batch may have {batches.MAX_EVENTS:,} events and {MAX_VALUES:,} values.")
    try:
        events = [batches.decode(line) for line in body.split(b"\n") if line]
        for sent in events:
            batches.check(sent)
    except BadEvent as error:
        raise Refusal(422, str(error)) from error
    return events


def _append(writer: Writer, bundles: dict[str, list[SentEvent]]) -> None:
    """The writer leaves out the events that it has. Only for spans, aliases and attachments is more to be known."""
    keys = {
        cid: [sent.key for sent in own]
        for cid, own in bundles.items()
        if any(sent.from_span or sent.event.attachment or "alias" in sent.event.fields for sent in own)
    }
    states = writer.stored(keys) if keys else {}
    events = {}
    for cid, own in bundles.items():
        if isinstance(state := states.get(cid, BundleState(0, frozenset())), NewerFormat):
            raise _written_by_a_later_release()
        events[cid] = _new_events(own, state)
    try:
        writer.append(events)
    except NewerFormat as error:
        raise _written_by_a_later_release() from error


def _new_events(events: list[SentEvent], state: BundleState) -> list[RedactedEvent]:
    new: dict[tuple[str, bool], RedactedEvent] = {}
    recorded_spans: set[str] = set()
    for sent in events:
        key, fields = sent.key, sent.event.fields
        if key in state.keys or (key.from_span and key.from_span in recorded_spans):
            continue
        if state.events or new:
            fields.pop("alias", None)
        new.setdefault((key.id, key.is_start), sent.event)
        if fields["kind"] == "http.server" and isinstance(spans := fields["data"].get("span_ids"), list):
            recorded_spans.update(map(str, spans))
    return list(new.values())


def _written_by_a_later_release() -> StoreError:
    return StoreError("A later release of Crumbs has written to this store. Upgrade this server.")
