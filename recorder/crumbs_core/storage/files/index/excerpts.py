"""Reads the excerpts of other runs that came with a ticket. They lie apart from the bundles, and are in no index."""

from collections.abc import Iterable

from crumbs_core.model.bundle import Bundle
from crumbs_core.storage.files.layout import Store


def excerpts_with(store: Store, subject: str) -> list[Bundle]:
    """Those that came with a bundle, but for runs that the store has whole."""
    return [Bundle.read(cid, path) for cid, path in store.walk_excerpts(subject=subject) if not store.find(cid)]


def find_excerpt(store: Store, prefix: str) -> Bundle | None:
    """The excerpt with this id, or the only one whose id starts so. Several tickets may each hold a part of it."""
    found = list(store.walk_excerpts(prefix))
    ids = {cid for cid, _ in found}
    cid = prefix if prefix in ids else ids.pop() if len(ids) == 1 else None
    return _joined(cid, (Bundle.read(cid, path) for other, path in found if other == cid)) if cid else None


def _joined(cid: str, parts: Iterable[Bundle]) -> Bundle:
    """Where two hold one event, the one with fewer values left out counts."""
    events = sorted((event for part in parts for event in part.stored), key=lambda e: str(e.data).count("<dropped: "))
    return Bundle(cid, sorted({event.seq: event for event in reversed(events)}.values(), key=lambda event: event.seq))
