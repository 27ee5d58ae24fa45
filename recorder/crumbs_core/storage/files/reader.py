"""Reads a folder of bundles."""

import os
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

import orjson

from crumbs_core.errors import CrumbsError, StoreError
from crumbs_core.model.attachments import AttachmentKey
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event, mapping_of
from crumbs_core.model.huge_bundles import Abridge, Selection, is_abridged
from crumbs_core.model.overview import Overview
from crumbs_core.storage.decoding import CACHED_BUNDLES, CACHED_FROM_BYTES, decode_bundle, decode_event, join_excerpts
from crumbs_core.storage.files.attachments import read_attachment
from crumbs_core.storage.files.indexes import Indexes
from crumbs_core.storage.files.layout import StoreFolder
from crumbs_core.storage.files.ledger import Ledger
from crumbs_core.storage.files.line_files import open_lines, read_lines
from crumbs_core.storage.files.surveys import load_abridged
from crumbs_core.storage.index.catalog import Catalog
from crumbs_core.storage.index.reader import IndexedReader, IndexT, T
from crumbs_recorder._shared.ids import is_id_prefix

_MAX_COMPLETIONS = 200


class FileReader(IndexedReader):
    """Takes no lock, so it never keeps a writer waiting."""

    def __init__(self, folder: StoreFolder, *, cache: bool = False) -> None:
        self._folder = folder
        self._cache = cache
        self._indexes = Indexes(folder)

    @property
    def index_incomplete(self) -> bool:
        return self._indexes.incomplete

    def close(self) -> None:
        self._indexes.close()

    def complete_ids(self, prefixes: Collection[str], *, excerpts: bool = False) -> dict[str, list[str]]:
        with self._folder.reading():
            return {prefix: self._complete(prefix, excerpts) if is_id_prefix(prefix) else [] for prefix in prefixes}

    def similar_ids(self, ids: Collection[str], prefix_length: int) -> dict[str, list[str]]:
        return self._indexes.recovering(lambda: {one: self._similar(one, prefix_length) for one in ids})

    def load(
        self, ids: Collection[str], *, abridge: Abridge = "huge", selection: Selection | None = None
    ) -> dict[str, Bundle | CrumbsError]:
        loaded: dict[str, Bundle | CrumbsError] = {}
        for bundle_id in filter(is_id_prefix, ids):
            try:
                if bundle := self._load_own(bundle_id, abridge, selection) or self._load_excerpt(bundle_id):
                    loaded[bundle_id] = bundle
            except CrumbsError as error:
                loaded[bundle_id] = error
            except OSError as error:
                message = f"Bundle {bundle_id} cannot be read: {error.strerror}. Check {self._folder.path}."
                loaded[bundle_id] = StoreError(message)
        return loaded

    def sealed_lines(self, bundle_id: str) -> Iterator[bytes]:
        with self._folder.reading(), suppress(FileNotFoundError):
            if path := self._folder.find(bundle_id):
                with open_lines(path) as file:
                    yield from file

    def attachments(self, keys: Collection[AttachmentKey]) -> dict[AttachmentKey, bytes]:
        found = {}
        for key in keys:
            with self._folder.reading(), suppress(FileNotFoundError):
                if content := read_attachment(self._folder, key):
                    found[key] = content
        return found

    def sizes(self, ids: Collection[str]) -> dict[str, int]:
        sizes = {}
        for bundle_id in ids:
            with suppress(OSError):
                if path := self._folder.find(bundle_id):
                    sizes[bundle_id] = os.path.getsize(path)
        return sizes

    def latest(self) -> str | None:
        while latest := self._query(Catalog, Catalog.latest):
            if self._folder.find(latest):
                return latest
            self._indexes.recovering(lambda: self._indexes.catalog.recheck(latest))  # it was deleted by hand
        return None

    def problems(self) -> list[str]:
        return self._query(Catalog, lambda _: self._indexes.catalog.problems())

    def removed(self) -> set[str]:
        with self._folder.reading():
            return Ledger(self._folder).tombstones()

    def received_excerpts(self, subject: str) -> list[Bundle]:
        with self._folder.reading():
            found = self._folder.walk_excerpts(subject=subject)
            return [_read(excerpt, path) for excerpt, path in found if not self._folder.find(excerpt)]

    def received_commits(self, ids: Collection[str]) -> dict[str, dict[str, Any]]:
        if not os.path.isdir(self._folder.received):
            return {}
        found = {}
        for bundle_id in filter(is_id_prefix, ids):
            with suppress(OSError, ValueError):
                receipt = mapping_of(orjson.loads(self._folder.receipt_path(bundle_id).read_bytes()))
                found[bundle_id] = mapping_of(receipt.get("commits"))
        return found

    def with_sizes(self) -> list[tuple[str, Overview, int]]:
        """Return each bundle that was read without a problem, with the size of its file then, the newest first."""
        return self._query(Catalog, lambda _: self._indexes.catalog.with_sizes())

    def compact_indexes(self) -> None:
        """Give back the space that removed bundles take in the indexes."""
        self._query(Catalog, lambda _: self._indexes.compact())

    def _query(self, kind: type[IndexT], ask: Callable[[IndexT], T], *, wait: bool = True) -> T:
        return self._indexes.recovering(lambda: ask(self._indexes.caught_up(kind, wait)))

    def _event_at(self, bundle_id: str, offset: int) -> Event | None:
        with suppress(OSError, CrumbsError):
            path = self._folder.find(bundle_id)
            line = next(read_lines(path, offset), None) if path else None
            return decode_event(bundle_id, line) if line else None
        return None

    def _mask_key(self) -> str | None:
        return self._folder.key()

    def _complete(self, prefix: str, excerpts: bool) -> list[str]:
        if not excerpts and os.path.exists(self._folder.bundle_path(prefix)):
            return [prefix]
        walk = self._folder.walk_excerpts if excerpts else self._folder.walk
        found = dict(islice(walk(prefix), _MAX_COMPLETIONS))
        return [prefix] if prefix in found else list(found)

    def _similar(self, bundle_id: str, prefix_length: int) -> list[str]:
        if follower := self._indexes.any_current():
            return follower.neighbours(bundle_id)
        return [other for other, _ in self._folder.walk(bundle_id[:prefix_length]) if other != bundle_id]

    def _load_own(self, bundle_id: str, abridge: Abridge, selection: Selection | None) -> Bundle | None:
        path = self._folder.find(bundle_id)
        if not path:
            return None
        # The count comes first, because the file may grow meanwhile.
        recorded = self._indexes.recovering(lambda: self._indexes.catalog.recorded_count(bundle_id))
        status = os.stat(path)
        if is_abridged(status.st_size, abridge):
            bundle = load_abridged(self._folder, bundle_id, path, selection)
        elif self._cache and status.st_size >= CACHED_FROM_BYTES:
            bundle = _read_cached(bundle_id, path, (status.st_size, status.st_mtime_ns))
        else:
            bundle = _read(bundle_id, path)
        if bundle.note_losses(recorded):
            self._indexes.recovering(lambda: self._report_loss(bundle_id))
        return bundle

    def _report_loss(self, bundle_id: str) -> None:
        """In a large store, the catalog would otherwise learn only of the changes that the ledger names."""
        with suppress(sqlite3.OperationalError):  # another process is busy with the catalog
            self._indexes.catalog.catch_up(wait=False)
            self._indexes.catalog.recheck(bundle_id)

    def _load_excerpt(self, bundle_id: str) -> Bundle | None:
        parts = [_read(bundle_id, path) for found, path in self._folder.walk_excerpts(bundle_id) if found == bundle_id]
        return join_excerpts(bundle_id, parts) if parts else None


def _read(bundle_id: str, path: str) -> Bundle:
    return decode_bundle(bundle_id, read_lines(path))


@lru_cache(CACHED_BUNDLES)
def _read_cached(bundle_id: str, path: str, size_and_time: tuple[int, int]) -> Bundle:
    return _read(bundle_id, path)
