"""Appends to a folder of bundles, in an order that survives a crash at any point."""

import os
from collections import OrderedDict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

from crumbs_core.errors import NewerFormat, StoreError
from crumbs_core.model.attachments import AttachmentKey, attachment_key
from crumbs_core.storage.files.attachments import write_attachments
from crumbs_core.storage.files.layout import StoreFolder, private_opener
from crumbs_core.storage.files.ledger import Ledger
from crumbs_core.storage.files.syncing import sync
from crumbs_core.storage.files.tail import Tail
from crumbs_core.storage.files.upkeep import Upkeep
from crumbs_core.storage.interface import BundleState, EventKey, RedactedEvent, Writer
from crumbs_core.storage.ledgers import LedgerEntry
from crumbs_recorder._shared.ids import is_bundle_id

_TAILS_KEPT = 2048
_NEW = BundleState(0, frozenset())


class FileWriter(Writer):
    def __init__(self, folder: StoreFolder) -> None:
        self._folder = folder
        self._ledger = Ledger(folder)
        self._upkeep = Upkeep(folder)
        self._tails: OrderedDict[str, Tail] = OrderedDict()

    def stored(self, keys: Mapping[str, Collection[EventKey]]) -> dict[str, BundleState | NewerFormat]:
        found: dict[str, BundleState | NewerFormat] = {}
        with self._folder.writing():
            for bundle_id, asked in keys.items():
                tail = self._tail(bundle_id)
                try:
                    tail.refresh()
                except NewerFormat as error:
                    found[bundle_id] = error
                else:
                    found[bundle_id] = BundleState(tail.count, set(filter(tail.has, asked))) if tail.count else _NEW
        return found

    def append(self, events: Mapping[str, Sequence[RedactedEvent]]) -> dict[str, int]:
        tails = [self._tail(bundle_id) for bundle_id, given in events.items() if given]
        attachments = {
            key: event.attachment
            for bundle_id, given in events.items()
            for event in given
            if event.attachment and (key := attachment_key(bundle_id, event.fields))
        }
        with self._changing(tails, attachments):
            return dict.fromkeys(events, 0) | {tail.cid: tail.append(events[tail.cid]) for tail in tails}

    def adopt(
        self, chains: Mapping[str, Sequence[bytes]], attachments: Mapping[AttachmentKey, bytes]
    ) -> dict[str, int]:
        tails = [self._tail(bundle_id) for bundle_id in chains]
        with self._changing(tails, attachments):
            return {tail.cid: tail.extend(chains[tail.cid]) for tail in tails}

    @contextmanager
    def _changing(self, tails: list[Tail], attachments: Mapping[AttachmentKey, bytes]) -> Iterator[None]:
        """Take the lock, store the attachments, let the caller append to the bundles, sync them, append to the ledger.

        In that order, neither an event nor the ledger ever names something that a power cut can still take.

        Meanwhile the file `writing` names the bundles. After a crash, the next writer enters those in the ledger, so
        that readers who follow the ledger learn of the events that did get written.
        """
        with (
            self._folder.locked(),
            open(self._folder.path / "writing", "a+b", buffering=0, opener=private_opener) as intent,
        ):
            intent.seek(0)
            interrupted = [
                self._tail(cid) for cid in intent.read().decode("ascii", "replace").split() if is_bundle_id(cid)
            ]
            for tail in interrupted:
                tail.refresh()
            intent.write("".join(f"\n{tail.cid}" for tail in tails).encode())
            written_before = sum(tail.written for tail in tails)
            may_be_new = [*interrupted, *(tail for tail in tails if not tail.count)]
            attached = write_attachments(self._folder, attachments)
            yield
            self._commit([*interrupted, *tails], may_be_new)
            intent.truncate(0)
            self._upkeep.wrote(attached + sum(tail.written for tail in tails) - written_before)

    def _commit(self, tails: list[Tail], may_be_new: list[Tail]) -> None:
        changed = {tail.cid: tail for tail in tails if tail.count}.values()
        if changed:
            folders = {tail.path.rpartition("/")[0] for tail in may_be_new if tail.count}
            folders |= {os.path.dirname(folder) for folder in folders}
            sync([*(tail.path for tail in changed), *folders])
            self._ledger.append([LedgerEntry("append", tail.cid, tail.count, tail.head) for tail in changed])

    def _tail(self, bundle_id: str) -> Tail:
        tail = self._tails.pop(bundle_id, None)
        if not tail:
            if not is_bundle_id(bundle_id):
                raise StoreError(f"{bundle_id!a:.140} is no valid bundle id.")
            tail = Tail(bundle_id, self._folder.bundle_path(bundle_id))
        self._tails[bundle_id] = tail
        if len(self._tails) > _TAILS_KEPT:
            self._tails.popitem(last=False)
        return tail
