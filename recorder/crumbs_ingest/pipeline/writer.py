"""The one write path: drafts in; redacted, sealed, synced and in the ledger on return."""

import os
from collections import Counter, OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from crumbs_core.errors import NewerFormat
from crumbs_core.model.draft import Draft
from crumbs_core.storage.files.layout import Store, private_opener
from crumbs_core.storage.files.ledger import Change, Ledger
from crumbs_core.storage.files.syncing import sync
from crumbs_core.storage.files.tail import Tail
from crumbs_core.storage.files.upkeep import Upkeep
from crumbs_ingest.pipeline.masking import Masker, Memory, load_redactor
from crumbs_recorder._shared.ids import bundle_id, is_bundle_id

_EVENTS_AT_ONCE = 20_000
"""So many are redacted together, so that a secret is masked before its first sign too."""
_EVENTS_PER_SYNC = 2000
_TAILS_KEPT = 2048

_Ready = list[tuple[str, float | None, dict[str, Any]]]


class Writer:
    """Appends to a store that other processes may be appending to. One thread at a time may use it.

    Raises `CrumbsError` if the store cannot be written or the project's settings are wrong.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.memory = Memory()
        self._ledger = Ledger(store)
        self._open()

    def _open(self) -> None:
        self.store.create()
        self.masker = Masker(load_redactor(self.store), self.memory)
        self._upkeep = Upkeep(self.store)
        self._tails: OrderedDict[str, Tail] = OrderedDict()

    def write(self, drafts: Iterable[Draft]) -> Counter[str]:
        """Store a stream of drafts. Returns, for every bundle that they name, how many of its events were new.

        A bundle in a newer format is left alone: `NewerFormat` is raised after the other bundles are written.
        """
        added: Counter[str] = Counter()
        refused: list[NewerFormat] = []
        stream = iter(drafts)
        while batch := list(islice(stream, _EVENTS_AT_ONCE)):
            if not self.store.ledger.is_dir():  # someone deleted the store to start afresh
                self._open()
            ready, events = [], 0
            with self.store.writing():
                for given, group in _by_bundle(batch).items():
                    try:
                        ready.append(self._prepare(given, group))
                    except NewerFormat as error:
                        refused.append(error)
                    if (events := events + len(group)) >= _EVENTS_PER_SYNC:
                        added.update(self._commit(ready))
                        ready, events = [], 0
            added.update(self._commit(ready))
        if refused:
            raise refused[0]
        return added

    def preview(self, drafts: Iterable[Draft]) -> None:
        """Learn the secrets of drafts that are written later, so that they are masked in those written before."""
        for given, group in _by_bundle(drafts).items():
            self.masker.mask(bundle_id(given), group)

    def adopt(self, chains: dict[str, list[bytes]]) -> Counter[str]:
        """Store bundles that are redacted and sealed already. Returns how many lines of each were new."""
        tails = [self._tail(cid) for cid in chains]
        with self._changing(tails):
            return Counter({tail.cid: tail.extend(chains[tail.cid]) for tail in tails})

    def _prepare(self, given: str, drafts: list[Draft]) -> tuple[Tail, _Ready]:
        """Redact what is not stored yet. This is the slow part, so it is done without the lock."""
        tail = self._tail(bundle_id(given))
        tail.refresh()
        named = [(self.masker.event_id(draft["id"]), draft) for draft in drafts]
        new = [
            (event_id, draft)
            for event_id, draft in named
            if tail.lacks(event_id, bool(draft.get("phase")), draft.get("from_span"))
        ]
        if unseen := [draft for event_id, draft in named if draft.get("recall") and event_id not in tail.recalled]:
            self.masker.mask(tail.cid, unseen)
        tail.recalled.update(event_id for event_id, draft in named if "recall" in draft)
        events: _Ready = []
        for (event_id, draft), fields in zip(new, self.masker.mask(tail.cid, [d for _, d in new]), strict=True):
            events.append(
                (event_id, draft.get("ts"), {"ts_inferred": True} | fields if draft.get("ts_inferred") else fields)
            )
        if events and given != tail.cid and not tail.count:
            events[0][2]["alias"] = self.masker.redactor.redact(given)
        return tail, events

    def _commit(self, ready: list[tuple[Tail, _Ready]]) -> Counter[str]:
        added = Counter({tail.cid: 0 for tail, _ in ready})
        ready = [(tail, events) for tail, events in ready if events]
        with self._changing([tail for tail, _ in ready]):
            for tail, events in ready:
                added[tail.cid] += tail.append(events)
        return added

    @contextmanager
    def _changing(self, tails: list[Tail]) -> Iterator[None]:
        """Lock, let the caller append to the bundles, sync them, append to the ledger.

        In that order, the ledger never names an event that a power cut can still take.

        The file `writing` names the bundles meanwhile. After a crash in between, the next writer enters those in
        the ledger, so that readers who follow the ledger learn of the events that did get written.
        """
        with (
            self.store.locked(),
            open(self.store.path / "writing", "a+b", buffering=0, opener=private_opener) as intent,
        ):
            intent.seek(0)
            changed = {
                cid: self._tail(cid) for cid in intent.read().decode("ascii", "replace").split() if is_bundle_id(cid)
            }
            for tail in changed.values():
                tail.refresh()
            intent.write("".join(f"\n{tail.cid}" for tail in tails).encode())
            before = sum(tail.written for tail in tails)
            may_be_new = [*changed.values(), *(tail for tail in tails if not tail.count)]
            yield
            changed |= {tail.cid: tail for tail in tails}
            if changes := [Change("append", cid, tail.count, tail.head) for cid, tail in changed.items() if tail.count]:
                folders = {os.path.dirname(tail.path) for tail in may_be_new if tail.count}
                folders |= {os.path.dirname(folder) for folder in folders}
                sync([*(tail.path for tail in changed.values() if tail.count), *folders])
                self._ledger.append(changes)
            intent.truncate(0)
            self._upkeep.wrote(sum(tail.written for tail in tails) - before)

    def _tail(self, cid: str) -> Tail:
        tail = self._tails.pop(cid, None) or Tail(cid, self.store.bundle_path(cid))
        self._tails[cid] = tail
        if len(self._tails) > _TAILS_KEPT:
            self._tails.popitem(last=False)
        return tail


def _by_bundle(drafts: Iterable[Draft]) -> dict[str, list[Draft]]:
    groups: dict[str, list[Draft]] = {}
    for draft in drafts:
        groups.setdefault(draft["cid"], []).append(draft)
    return groups
