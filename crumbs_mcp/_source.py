"""A store as one question sees it: its bundles by id, and its indexes."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, TypeVar, cast

from crumbs_core.errors import CrumbsError, StoreError
from crumbs_core.model.bundle import Bundle
from crumbs_core.storage.files.index.catalog import Catalog
from crumbs_core.storage.files.index.excerpts import find_excerpt
from crumbs_core.storage.files.index.follower import Index
from crumbs_core.storage.files.layout import Store
from crumbs_mcp._render.quoting import one_line, quote
from crumbs_recorder._shared.ids import digest_id, is_id_prefix, parse_traceparent

SHORT_ID = 8
IndexT = TypeVar("IndexT", bound=Index)


class UnknownBundle(CrumbsError):
    """The store has no whole bundle with that id."""


class Source:
    """Lives for one question and in one thread. Indexes are opened, and bundles read, once and only if needed."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.read_file: Callable[[str, str], Bundle] = Bundle.read
        self._indexes: dict[type[Index], Index] = {}
        self._caught_up: set[type[Index]] = set()
        self._bundles: dict[str, Bundle] = {}
        self.commits: dict[tuple[str, str], Any] = {}
        """By bundle and event id, the commits that were found for an operation. An export carries them."""

    @property
    def consulted(self) -> list[Bundle]:
        """The bundles that have been read."""
        return list(self._bundles.values())

    def close(self) -> None:
        for index in self._indexes.values():
            index.db.close()

    def index(self, kind: type[IndexT], wait: bool = True) -> IndexT:
        """An index that is up to date or, without `wait`, as far as it gets in a moment (see its `current`)."""
        index = self._opened(kind)
        if kind not in self._caught_up or (wait and not index.current):
            self._caught_up.add(kind)
            index.catch_up(wait)
        return index

    def _opened(self, kind: type[IndexT]) -> IndexT:
        if kind not in self._indexes:
            self._indexes[kind] = kind(self.store)
        return cast(IndexT, self._indexes[kind])

    def catalog(self, wait: bool = True) -> Catalog:
        """A question that names its bundle must not `wait`."""
        return self.index(Catalog, wait)

    def bundle(self, given: str | None) -> Bundle:
        """The bundle that a user means; see `resolve`."""
        try:
            bundle = self._read(*self.resolve(given))
        except UnknownBundle:
            if excerpt := find_excerpt(self.store, (given or "").strip().lower()):
                return excerpt
            raise
        if bundle.overview.missing:  # in a large store, the catalog learns only of changes that the ledger names
            with suppress(sqlite3.OperationalError):  # another process is busy with it
                self.catalog(wait=False).recheck(bundle.id)
        return bundle

    def other(self, bundle_id: str) -> Bundle | None:
        """A bundle that an index or an event names, if it can still be read."""
        if bundle_id in self._bundles:
            return self._bundles[bundle_id]
        path = self.store.find(bundle_id) if is_id_prefix(bundle_id) else None
        try:
            if path:
                return self._read(bundle_id, path)
            excerpt = find_excerpt(self.store, bundle_id) if is_id_prefix(bundle_id) else None
            return excerpt if excerpt and excerpt.id == bundle_id else None
        except CrumbsError:
            return None

    @contextmanager
    def including(self, excerpts: list[Bundle]) -> Iterator[None]:
        """Let some excerpts count as runs of this store for the length of a block."""
        if not excerpts:
            yield
            return
        with self.catalog().including(excerpts):
            self._bundles.update((excerpt.id, excerpt) for excerpt in excerpts)
            yield

    def resolve(self, given: str | None) -> tuple[str, str]:
        """The id and path for an id, a unique prefix, an alias, a `traceparent`, or `latest`, which is the default."""
        if given is None or given.strip() in ("", "latest"):
            return self._latest()
        text = given.strip().lower()
        text = trace[0] if (trace := parse_traceparent(text)) else text
        for exact in (given, digest_id(given), text):
            if is_id_prefix(exact) and os.path.exists(path := self.store.bundle_path(exact)):
                return exact, path
        matches = dict(islice(self.store.walk(text), 200)) if is_id_prefix(text) else {}
        if text in matches or len(matches) == 1:
            return (text, matches[text]) if text in matches else matches.popitem()
        if matches:
            some = ", ".join(self.short(match) for match in islice(matches, 3))
            raise CrumbsError(f"The id {quote(given, 40)} is ambiguous: it starts {some}. Give more of it.")
        if "/" in given or "\\" in given or text.endswith(".jsonl"):
            raise CrumbsError(
                f"{quote(given, 60)} looks like a path, but a bundle is named by its id. `crumbs import` reads files; "
                "list_bundles (`crumbs list`) shows the ids."
            )
        if is_id_prefix(text) and any(self.store.walk_excerpts(text)):
            raise UnknownBundle(
                f"{self.place} has only an excerpt of {quote(given, 40)}. It came with a ticket and is only read."
            )
        raise UnknownBundle(
            f"No bundle has the id {quote(given, 40)} in {self.place}. list_bundles (`crumbs list`) shows the ids."
        )

    def short(self, bundle_id: str) -> str:
        """An id as text prints it: its first 8 characters, or as many as tell it from the others."""
        others: Iterator[str] | list[str]
        if current := [index for index in self._indexes.values() if index.current]:
            others = current[0].neighbours(bundle_id)
        else:
            others = (other for other, _ in self.store.walk(bundle_id[:SHORT_ID]) if other != bundle_id)
        length = SHORT_ID
        for other in others:
            while length < len(bundle_id) and other.startswith(bundle_id[:length]):
                length += 1
        return bundle_id[:length]

    @property
    def place(self) -> str:
        """The store's path, for an answer that found nothing."""
        return one_line(str(self.store.path), 300)

    def nothing_recorded(self) -> str:
        """The answer of an empty store."""
        return (
            f"No bundles in {self.place}: nothing is recorded yet. Start the program with `crumbs run -- COMMAND`, "
            "or try `crumbs demo`. Another store is chosen with --dir or CRUMBS_DIR."
        )

    def _latest(self) -> tuple[str, str]:
        if subject := self.store.subject:
            return subject, self.store.bundle_path(subject)
        catalog = self.catalog()
        while latest := catalog.latest():
            if path := self.store.find(latest):
                return latest, path
            catalog.recheck(latest)
        raise CrumbsError(next(iter(catalog.problems()), None) or self.nothing_recorded())

    def _read(self, bundle_id: str, path: str) -> Bundle:
        if bundle_id not in self._bundles:
            try:
                counts = self._opened(Catalog).recorded
                recorded = counts.followed(bundle_id) if Catalog in self._caught_up else counts.current(bundle_id)
                self._bundles[bundle_id] = self.read_file(bundle_id, path)
                self._bundles[bundle_id].expect(recorded)
            except OSError as error:
                raise StoreError(f"Bundle {bundle_id} cannot be read: {error.strerror}. Check {self.place}.") from error
        return self._bundles[bundle_id]
