"""An export as a store. It is read in memory, and nothing of it reaches a disk."""

import io
import os
import sqlite3
import threading
import weakref
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn

from crumbs_core.errors import CrumbsError, StoreError
from crumbs_core.model.attachments import AttachmentKey
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.huge_bundles import Abridge, Selection
from crumbs_core.model.lines import parse_lines
from crumbs_core.storage.archive import MAX_BYTES, Archive, BadArchive, unpack
from crumbs_core.storage.decoding import CACHED_BUNDLES, CACHED_FROM_BYTES, decode_bundle, decode_event, placed_lines
from crumbs_core.storage.index.base import Index, PlacedEvent
from crumbs_core.storage.index.reader import IndexedReader, IndexT, T
from crumbs_core.storage.words import masks_by_term


class ArchiveStore:
    """Each index is built when it is first needed, and is then shared by all readers."""

    read_only = True

    def __init__(self, archive: Archive, path: Path) -> None:
        self.archive = archive
        self.path = path
        self.place = str(path)
        self.items = {item.id: item for item in archive.manifest.bundles}
        self.whole_ids = sorted(item.id for item in self.items.values() if not item.excerpt)
        self.whole_bundles = {bundle_id: archive.contents[bundle_id] for bundle_id in self.whole_ids}
        self.excerpt_ids = sorted({excerpt for item in self.items.values() for excerpt in item.excerpts or ()})
        self._databases: dict[type[Index], str] = {}
        self._building = threading.Lock()

    @classmethod
    def read(cls, path: Path) -> "ArchiveStore":
        """Raises `CrumbsError` for a file that is missing, damaged or altered."""
        if not os.path.isfile(path):
            raise CrumbsError(f"There is no file {path}. Check the path of the export.")
        try:
            if path.stat().st_size > MAX_BYTES:
                raise BadArchive(f"it is too large: an export has up to {MAX_BYTES >> 20} MB")
            return cls(unpack(path.read_bytes()), path)
        except (OSError, BadArchive) as error:
            raise CrumbsError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from error

    def key(self) -> str | None:
        return os.environ.get("CRUMBS_KEY")  # an export never holds the key

    def masks(self, terms: list[str]) -> list[list[str]]:
        return masks_by_term(terms, self.key())

    def revision(self) -> object:
        return 0

    def reader(self, *, cache: bool = False) -> "ArchiveReader":
        return ArchiveReader(self, cache)

    def exists(self) -> bool:
        return True

    def writer(self) -> NoReturn:
        raise self._refusal()

    def check_appendable(self, ids: Collection[str]) -> NoReturn:
        raise self._refusal()

    def local_folder(self, purpose: str) -> NoReturn:
        raise self._refusal()

    def connect(self, kind: type[Index]) -> sqlite3.Connection:
        """Open a connection of the caller's own to an index."""
        with self._building:
            if kind not in self._databases:
                uri = f"file:{os.urandom(16).hex()}?mode=memory&cache=shared"
                # SQLite drops a database in memory with its last connection, so this one lives as long as the store.
                owner = sqlite3.connect(uri, uri=True, isolation_level=None, check_same_thread=False)
                weakref.finalize(self, owner.close)
                kind(owner).fill((bundle_id, self._placed_events(bundle_id)) for bundle_id in self.whole_ids)
                self._databases[kind] = uri
        database = sqlite3.connect(self._databases[kind], uri=True)
        database.execute("PRAGMA temp_store=MEMORY")
        return database

    def _refusal(self) -> StoreError:
        return StoreError(f"{self.path} is an export, which is only read. `crumbs import` takes it into a store.")

    def _placed_events(self, bundle_id: str) -> list[PlacedEvent]:
        lines = placed_lines(io.BytesIO(self.whole_bundles[bundle_id]))
        return [(offset, event) for offset, line in lines if (event := decode_event(bundle_id, line))]


class ArchiveReader(IndexedReader):
    index_incomplete = False

    def __init__(self, store: ArchiveStore, cache: bool) -> None:
        self._store = store
        self._whole = store.whole_bundles
        self._cache = cache
        self._connections: dict[type[Index], sqlite3.Connection] = {}

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    def complete_ids(self, prefixes: Collection[str], *, excerpts: bool = False) -> dict[str, list[str]]:
        ids = self._store.excerpt_ids if excerpts else self._store.whole_ids
        return {prefix: _completions(prefix, ids) if prefix else [] for prefix in prefixes}

    def similar_ids(self, ids: Collection[str], prefix_length: int) -> dict[str, list[str]]:
        similar = {}
        for bundle_id in ids:
            place = bisect_left(self._store.whole_ids, bundle_id)
            around = self._store.whole_ids[max(0, place - 1) : place + 2]
            similar[bundle_id] = [other for other in around if other != bundle_id]
        return similar

    def load(
        self, ids: Collection[str], *, abridge: Abridge = "huge", selection: Selection | None = None
    ) -> dict[str, Bundle | CrumbsError]:
        """An export is in memory already, so no bundle is abridged."""
        return {bundle_id: self._load(bundle_id) for bundle_id in ids if bundle_id in self._store.archive.contents}

    def sealed_lines(self, bundle_id: str) -> Iterator[bytes]:
        return io.BytesIO(self._whole.get(bundle_id, b""))

    def attachments(self, keys: Collection[AttachmentKey]) -> dict[AttachmentKey, bytes]:
        return self._store.archive.find_attachments(keys)

    def sizes(self, ids: Collection[str]) -> dict[str, int]:
        return {bundle_id: len(self._whole[bundle_id]) for bundle_id in ids if bundle_id in self._whole}

    def latest(self) -> str | None:
        return self._store.archive.subjects[0]

    def problems(self) -> list[str]:
        return []  # an export is checked whole when it is opened

    def removed(self) -> set[str]:
        return set()

    def received_excerpts(self, subject: str) -> list[Bundle]:
        item = self._store.items.get(subject)
        return [self._load(excerpt) for excerpt in sorted(item.excerpts or ())] if item else []

    def received_commits(self, ids: Collection[str]) -> dict[str, dict[str, Any]]:
        items = self._store.items
        return {bundle_id: items[bundle_id].commits for bundle_id in ids if bundle_id in items}

    def _load(self, bundle_id: str) -> Bundle:
        content = self._store.archive.contents[bundle_id]
        if self._cache and len(content) >= CACHED_FROM_BYTES:
            return _decode_cached(bundle_id, content)
        return _decode(bundle_id, content)

    def _query(self, kind: type[IndexT], ask: Callable[[IndexT], T], *, wait: bool = True) -> T:
        if kind not in self._connections:
            self._connections[kind] = self._store.connect(kind)
        return ask(kind(self._connections[kind]))

    def _event_at(self, bundle_id: str, offset: int) -> Event | None:
        content = io.BytesIO(self._whole.get(bundle_id, b""))
        content.seek(offset)
        line = next(parse_lines(content), None)
        return decode_event(bundle_id, line) if line else None

    def _mask_key(self) -> str | None:
        return self._store.key()


def _completions(prefix: str, ids: list[str]) -> list[str]:
    return [prefix] if prefix in ids else [other for other in ids if other.startswith(prefix)]


def _decode(bundle_id: str, content: bytes) -> Bundle:
    bundle = decode_bundle(bundle_id, parse_lines(io.BytesIO(content)))
    bundle.note_losses(recorded=0)
    return bundle


_decode_cached = lru_cache(CACHED_BUNDLES)(_decode)
