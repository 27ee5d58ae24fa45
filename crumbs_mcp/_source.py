"""A store as one question sees it."""

import functools
import shlex
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from crumbs_core.errors import CrumbsError
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.huge_bundles import Abridge, Selection
from crumbs_core.model.overview import Overview
from crumbs_core.storage.interface import Entry, Facet, Filter, KeyQuery, Reader, Reference, Store
from crumbs_core.storage.opening import is_remote, local_beside
from crumbs_core.storage.overlay import Overlay
from crumbs_mcp._escaping import one_line
from crumbs_recorder._shared.ids import bundle_id, parse_traceparent

SHORT_ID = 8
BATCH_BUNDLES, BATCH_EVENTS = 100, 30_000
"""The most that `referenced` and `scan` load at once, and so the most that is wasted if their caller stops early."""

P = ParamSpec("P")
T = TypeVar("T")
_CLOCK_TOLERANCE_SECONDS = 3600


class UnknownBundle(CrumbsError):
    """The store has no whole bundle with that id."""


class Source:
    """Adds to a store's reader a cache, the ways in which a user may name a bundle, and a record of what was used.

    It lives for one question, in one thread. For what it does not offer itself, use `reader`.
    """

    def __init__(self, store: Store, *, cache: bool = False) -> None:
        self.store = store
        self.reader = store.reader(cache=cache)
        self.consulted: dict[str, Bundle] = {}
        """The bundles that were handed out, by id. An export carries excerpts of them."""
        self.named: dict[str, None] = {}
        """The bundles that lists and lookups have named, in order. A finding can rest on a bundle's mere existence."""
        self.commits: dict[tuple[str, str], Any] = {}
        """By bundle and event id, the commits that were found for an operation. An export carries them."""
        self.suspects: dict[str, Any] = {}
        """By bundle, the ranking of its suspect functions. An export carries it in place of the runs behind it."""
        self.histories: dict[str, Any] = {}
        """By bundle, how often its failure happened. An export carries it in place of the other failures."""
        self._bundles: dict[str, Bundle | None] = {}
        self._references: dict[KeyQuery, list[Reference]] = {}
        self._similar_ids: dict[str, list[str]] = {}
        self._received_commits: dict[str, dict[str, Any] | None] = {}
        self._abridge: Abridge = "huge"
        """Once a question makes do with a part of its own bundle, it does so with those around it."""
        self._overlay: Overlay | None = None
        self._local: Source | None = None

    def close(self) -> None:
        self.reader.close()
        if self._local:
            self._local.close()

    @property
    def with_local(self) -> list["Source"]:
        """This source and, beside a team's, the developer's own, which has their coding agents' runs."""
        if not self._local and (local := local_beside(self.store)):
            self._local = Source(local)
        return [self, self._local] if self._local else [self]

    def ask(self, question: Callable[["Source"], T]) -> T:
        """Put a question to this source or, if it names a bundle that a team's store lacks, to the developer's own."""
        try:
            return question(self)
        except UnknownBundle:
            for local in self.with_local[1:]:
                with suppress(UnknownBundle):
                    return question(local)
            raise

    @property
    def index_incomplete(self) -> bool:
        """Whether a lookup may have missed bundles, because the index is being rebuilt."""
        return self.reader.index_incomplete

    @property
    def place(self) -> str:
        """The store's path or URL, for an answer that found nothing."""
        return one_line(self.store.place, 300)

    @property
    def dir_option(self) -> str:
        """The option with which a command uses the store's folder, whatever the environment names."""
        return f"--dir {shlex.quote(one_line(str(self.store.path), 300))}"

    def nothing_recorded(self) -> str:
        """Return the answer of an empty store."""
        if is_remote(self.store):
            return (
                f"No bundles in {self.place}: nothing has been sent to this token's project yet. Recorders send with "
                f"CRUMBS_URL and CRUMBS_WRITE_TOKEN. This machine's own runs are read with {self.dir_option}."
            )
        return (
            f"No bundles in {self.place}: nothing is recorded yet. Start the program with `crumbs run -- COMMAND`, "
            "or try `crumbs demo`. Another store is chosen with --dir or CRUMBS_DIR."
        )

    def resolve(self, given: str | None, *, excerpts: bool = False) -> str:
        """Return the id for an id, a unique prefix, an alias, a `traceparent`, or `latest`, which is the default."""
        if given is None or given.strip() in ("", "latest"):
            if latest := self.reader.latest():
                return self._unless_ahead(latest)
            raise CrumbsError(next(iter(self.reader.problems()), None) or self.nothing_recorded())
        text = given.strip().lower()
        if trace := parse_traceparent(text):
            text = trace[0]
        exact = bundle_id(given)
        found = self.reader.complete_ids({exact, text})
        if found[exact] == [exact]:
            return exact
        if len(found[text]) == 1:
            return found[text][0]
        if found[text]:
            some = ", ".join(self.shorten(found[text][:3]).values())
            raise CrumbsError(f"The id «{one_line(given, 40)}» is ambiguous: it starts {some}. Give more of it.")
        if "/" in given or "\\" in given or text.endswith(".jsonl"):
            raise CrumbsError(
                f"«{one_line(given, 60)}» looks like a path, but a bundle is named by its id. "
                "`crumbs import` reads files; list_bundles (`crumbs list`) shows the ids."
            )
        received = self.reader.complete_ids([text], excerpts=True)[text]
        if excerpts and len(received) == 1:
            return received[0]
        if received:
            raise UnknownBundle(
                f"{self.place} has only an excerpt of «{one_line(given, 40)}». It came with a ticket and is only read."
            )
        raise self._unknown(given)

    def _unless_ahead(self, latest: str) -> str:
        """One sender with a wrong clock would otherwise have the latest failure until its date comes."""
        until = time.time() + _CLOCK_TOLERANCE_SECONDS
        overview = self.reader.overviews([latest]).get(latest)
        if overview and overview.started > until:
            for entry in self.reader.entries(Filter(status=overview.status, until=until), limit=1):
                return entry.id
        return latest

    def bundle(self, given: str | None, *, abridge: Abridge = "huge", selection: Selection | None = None) -> Bundle:
        """Return the bundle or excerpt that a user means (see `resolve`). The options are those of `Reader.load`."""
        wanted = self.resolve(given, excerpts=True)
        bundle: Bundle | CrumbsError | None = self._bundles.get(wanted)
        if not isinstance(bundle, Bundle) or (bundle.abridged and (selection or abridge != "large")):
            bundle = self.reader.load([wanted], abridge=abridge, selection=selection).get(wanted)
        if not isinstance(bundle, Bundle):
            raise bundle or self._unknown(wanted)
        if bundle.abridged and selection:
            return bundle
        self._bundles[wanted] = self.consulted[wanted] = bundle
        if bundle.abridged:
            self._abridge = abridge
        return bundle

    def others(self, ids: Collection[str], abridge: Abridge | None = None) -> dict[str, Bundle]:
        """Return the bundles that an index or an event names, except those that cannot be read."""
        self._load(ids, abridge)
        found = {one: bundle for one in ids if (bundle := self._bundles[one])}
        self.consulted |= found
        return found

    def other(self, wanted: str) -> Bundle | None:
        """As `others`, for a single bundle."""
        return self.others([wanted]).get(wanted)

    def referenced(self, references: Sequence[Reference]) -> Iterator[tuple[Bundle, Event]]:
        """Yield the bundle and event of each reference that can be read. Bundles are loaded in batches, as needed."""
        sizes = {reference.bundle: reference.bundle_events for reference in references}
        batches = _batches({one: size for one, size in sizes.items() if one not in self._bundles})
        for reference in references:
            while reference.bundle not in self._bundles:
                self._load(next(batches))
            if bundle := self._bundles[reference.bundle]:
                self.consulted[bundle.id] = bundle
                if reference.seq in bundle.by_seq:
                    yield bundle, bundle.by_seq[reference.seq]

    def scan(self, entries: Iterable[Entry]) -> Iterator[tuple[str, Bundle | None]]:
        """Yield each id with its bundle, or with None if that cannot be read. It loads batches and caches nothing."""
        for batch in _batches({entry.id: entry.overview.events for entry in entries}):
            loaded = self.reader.load(batch)
            for one in batch:
                bundle = loaded.pop(one, None)
                yield one, bundle if isinstance(bundle, Bundle) else None

    def entries(self, chosen: Filter, *, limit: int | None = None, wait: bool = True) -> list[Entry]:
        """List bundles, the newest first. A question that names its bundle must not `wait` for the index."""
        found = self.reader.entries(chosen, limit=limit, wait=wait)
        if self._overlay:
            found = self._overlay.add_entries(found, chosen, limit)
        self.named.update((entry.id, None) for entry in found)
        return found

    def overviews(self, ids: Collection[str]) -> dict[str, Overview]:
        """Return the overviews of bundles that a lookup has named."""
        included = self._overlay.bundles if self._overlay else {}
        return {one: included[one].overview for one in ids if one in included} | self.reader.overviews(ids)

    def prefetch(self, queries: Iterable[KeyQuery]) -> None:
        """Look up many keys in one call, so that `lookup` and `references` need no call for them."""
        if new := [query for query in dict.fromkeys(queries) if query not in self._references]:
            self._references.update(zip(new, self.reader.lookup(new), strict=True))

    def lookup(self, queries: Sequence[KeyQuery]) -> list[list[Reference]]:
        """Return the events that each query asks for. This does not wait for the index: see `index_incomplete`."""
        self.prefetch(queries)
        overlay = self._overlay
        answers = [
            overlay.add_references(self._references[query], query) if overlay else list(self._references[query])
            for query in queries
        ]
        self.named.update((reference.bundle, None) for answer in answers for reference in answer)
        return answers

    def references(
        self,
        key: str,
        *,
        before: float | None = None,
        after: float | None = None,
        limit: int | None = None,
        oldest_first: bool = False,
        status: str | None = None,
    ) -> list[Reference]:
        """As `lookup`, for a single key."""
        return self.lookup([KeyQuery(key, before, after, limit, oldest_first, status)])[0]

    def received_commits(self, whole_id: str) -> dict[str, Any]:
        """As `Reader.received_commits`, for one bundle. Those of all bundles in use are fetched with it."""
        self._fetch_receipts([whole_id])
        return self._received_commits[whole_id] or {}

    def received_excerpts(self, whole_id: str) -> list[Bundle]:
        """As `Reader.received_excerpts`, which is asked only about a bundle that came from an export."""
        return [] if self.masked_here(whole_id) else self.reader.received_excerpts(whole_id)

    def masks(self, terms: list[str]) -> list[list[str]]:
        """As `Store.masks`."""
        return self.store.masks(terms) if terms else []

    def masked_here(self, *whole_ids: str) -> bool:
        """Whether this store's key masked all of these bundles, which it did unless one came from another store."""
        self._fetch_receipts(whole_ids)
        return all(self._received_commits[one] is None for one in whole_ids)

    def for_each(self, analyse: Callable[[str], T], whole_ids: Collection[str]) -> dict[str, T]:
        """Return an analysis of each bundle. They share their calls to the reader, so many take as few as one."""
        from crumbs_core.storage.batching import BatchingReader

        self._fetch_receipts(whole_ids)
        # One that came from an export may be `including` excerpts, which the others must not see.
        together = [one for one in whole_ids if self.masked_here(one)]
        reader, batching = self.reader, BatchingReader(self.reader)
        self.reader = cast(Reader, batching)
        try:
            results = batching.run([functools.partial(analyse, one) for one in together])
        finally:
            self.reader = reader
        done = dict(zip(together, results, strict=True))
        return {one: done[one] if one in done else analyse(one) for one in whole_ids}

    def known(self, field: Facet, limit: int = 20) -> list[str]:
        """Return some recorded values of a filter's field."""
        return self.reader.facets([field], limit)[field]

    def shorten(self, ids: Collection[str]) -> dict[str, str]:
        """Return each id as text prints it: its first 8 characters, or as many as tell it from the others."""
        if new := [one for one in ids if one not in self._similar_ids]:
            self._similar_ids |= self.reader.similar_ids(new, SHORT_ID)
        included = self._overlay.bundles if self._overlay else ()
        return {one: _unique_prefix(one, [*self._similar_ids[one], *included]) for one in ids}

    def short(self, whole_id: str) -> str:
        """As `shorten`, for a single id."""
        return self.shorten([whole_id])[whole_id]

    @contextmanager
    def including(self, excerpts: Sequence[Bundle]) -> Iterator[None]:
        """Let some excerpts count as runs of this store for the length of a block."""
        if not excerpts:
            yield
            return
        with closing(Overlay(excerpts)) as self._overlay:
            self._bundles |= self._overlay.bundles
            self.consulted |= self._overlay.bundles
            try:
                yield
            finally:
                self._overlay = None

    def _load(self, ids: Collection[str], abridge: Abridge | None = None) -> None:
        if new := [one for one in dict.fromkeys(ids) if one not in self._bundles]:
            loaded = self.reader.load(new, abridge=abridge or self._abridge)
            for one in new:
                bundle = loaded.get(one)
                self._bundles[one] = bundle if isinstance(bundle, Bundle) else None

    def _fetch_receipts(self, ids: Collection[str]) -> None:
        if any(one not in self._received_commits for one in ids):
            new = sorted({*ids, *self.consulted} - self._received_commits.keys())
            found = self.reader.received_commits(new)
            self._received_commits |= {one: found.get(one) for one in new}

    def _unknown(self, given: str) -> UnknownBundle:
        places = " or ".join(one.place for one in self.with_local)
        return UnknownBundle(
            f"No bundle has the id «{one_line(given, 40)}» in {places}. list_bundles (`crumbs list`) shows the ids."
            " For an id from CI or a ticket, first run `crumbs import` on its export."
        )


def with_source(answer: Callable[Concatenate[Source, P], T]) -> Callable[Concatenate[Store | Source, P], T]:
    """Let a function of a `Source` also take a `Store`, for which a source is opened for the length of the call."""

    @functools.wraps(answer)
    def ask(store: Store | Source, /, *args: P.args, **kwargs: P.kwargs) -> T:
        if isinstance(store, Source):
            return answer(store, *args, **kwargs)
        with closing(Source(store)) as source:
            return source.ask(lambda one: answer(one, *args, **kwargs))

    return ask


def _batches(events_by_id: dict[str, int]) -> Iterator[list[str]]:
    batch: list[str] = []
    events = 0
    for one, count in events_by_id.items():
        batch.append(one)
        events += count
        if len(batch) == BATCH_BUNDLES or events > BATCH_EVENTS:
            yield batch
            batch, events = [], 0
    if batch:
        yield batch


def _unique_prefix(whole_id: str, others: list[str]) -> str:
    length = SHORT_ID
    for other in others:
        while length < len(whole_id) and other != whole_id and other.startswith(whole_id[:length]):
            length += 1
    return whole_id[:length]
