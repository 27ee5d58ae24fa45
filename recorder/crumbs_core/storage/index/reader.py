"""The part of a `Reader` that the indexes answer."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from crumbs_core.model.event import Event
from crumbs_core.model.overview import Overview
from crumbs_core.storage.index.base import FAR_FUTURE, Index
from crumbs_core.storage.index.catalog import Catalog, json_list
from crumbs_core.storage.index.fts_syntax import match_expression
from crumbs_core.storage.index.fulltext import FullText, WordQuery
from crumbs_core.storage.index.releases import Releases
from crumbs_core.storage.interface import (
    CodePath,
    Entry,
    Facet,
    Filter,
    Hit,
    KeyQuery,
    Occurrences,
    PageStart,
    Reader,
    Reference,
    Repeats,
    Totals,
    microseconds,
)
from crumbs_core.storage.words import Word

IndexT = TypeVar("IndexT", bound=Index)
T = TypeVar("T")


class IndexedReader(Reader):
    """A subclass provides the indexes and reads the bundles."""

    @abstractmethod
    def _query(self, kind: type[IndexT], ask: Callable[[IndexT], T], *, wait: bool = True) -> T:
        """Call a function with an index that is up to date or, without `wait`, as far as it gets in a moment."""

    @abstractmethod
    def _event_at(self, bundle_id: str, offset: int) -> Event | None:
        """Return the event on the line at a byte offset, if it can be read."""

    @abstractmethod
    def _mask_key(self) -> str | None: ...

    def catch_up(self) -> None:
        self._query(Catalog, lambda catalog: None)

    def first_events(self, ids: Collection[str]) -> dict[str, Event]:
        return {bundle_id: event for bundle_id in ids if (event := self._event_at(bundle_id, 0))}

    def entries(
        self,
        chosen: Filter,
        *,
        grouped: bool = False,
        limit: int | None = None,
        start: PageStart | None = None,
        wait: bool = True,
    ) -> list[Entry]:
        among = self._among(chosen)
        return self._query(
            Catalog,
            lambda catalog: catalog.entries(chosen, among, grouped=grouped, limit=limit, start=start),
            wait=wait,
        )

    def overviews(self, ids: Collection[str]) -> dict[str, Overview]:
        return self._query(Catalog, lambda catalog: catalog.overviews(ids), wait=False)

    def repeats(self, signatures: Collection[str]) -> dict[str, Repeats]:
        return self._query(Catalog, lambda catalog: catalog.repeats(signatures), wait=False)

    def code_paths(self, twins: Collection[str], chosen: Filter) -> dict[str, CodePath]:
        among = self._among(chosen)
        return self._query(Catalog, lambda catalog: catalog.code_paths(twins, chosen, among), wait=False)

    def lookup(self, queries: Sequence[KeyQuery]) -> list[list[Reference]]:
        return self._query(Catalog, lambda catalog: [catalog.references(query) for query in queries], wait=False)

    def facets(self, fields: Collection[Facet], limit: int) -> dict[Facet, list[str]]:
        return {field: self._facet(field, limit) for field in fields}

    def totals(self, chosen: Filter) -> Totals:
        among = self._among(chosen)
        return self._query(Catalog, lambda catalog: catalog.totals(chosen, among))

    def search(
        self, query: str, chosen: Filter, *, limit: int | None = None, start: PageStart | None = None
    ) -> list[Hit]:
        newest, skip = start or (FAR_FUTURE, 0)
        words = self._word_query(match_expression(query, self._mask_key()), chosen, newest)
        hits = []
        for bundle_id, seq, offset in self._query(FullText, lambda index: index.search(words, limit, skip)):
            event = self._event_at(bundle_id, offset)
            if event and event.seq == seq:  # else the bundle has changed since it was indexed
                hits.append(Hit(bundle_id, event))
        return hits

    def count_hits(self, query: str, chosen: Filter) -> dict[str, int]:
        words = self._word_query(match_expression(query, self._mask_key()), chosen, FAR_FUTURE)
        return self._query(FullText, lambda index: index.count(words))

    def occurrences(self, words: Sequence[Word], chosen: Filter, limit: int) -> list[Occurrences]:
        scope = self._word_query("", chosen, FAR_FUTURE)

        def find(index: FullText) -> list[Occurrences]:
            return [index.occurrences(scope._replace(expression=index.expression(word)), limit) for word in words]

        return self._query(FullText, find)

    def best_hits(self, weights: Mapping[Word, float], ids: Collection[str]) -> dict[str, Event]:
        def weigh(index: FullText) -> dict[tuple[str, int, int], float]:
            sums: dict[tuple[str, int, int], float] = defaultdict(float)
            for word, weight in weights.items():
                for place in index.search(WordQuery(index.expression(word), 0, FAR_FUTURE, json_list(ids)), None, 0):
                    sums[place] += weight
            return sums

        sums = self._query(FullText, weigh)
        best = {place[0]: place[2] for place in sorted(sums, key=lambda place: (sums[place], -place[1]))}
        return {bundle_id: event for bundle_id, offset in best.items() if (event := self._event_at(bundle_id, offset))}

    def _facet(self, field: Facet, limit: int) -> list[str]:
        if field == "release":
            return self._query(Releases, lambda releases: releases.names(limit))
        return self._query(Catalog, lambda catalog: catalog.facet(field, limit))

    def _among(self, chosen: Filter) -> list[str] | None:
        """Return the only bundles that a filter allows, if it names them or their release."""
        if not (release := chosen.release):
            return None if chosen.ids is None else list(chosen.ids)
        found = self._query(Releases, lambda releases: releases.bundles(release))
        return [one for one in found if chosen.ids is None or one in chosen.ids]

    def _word_query(self, expression: str, chosen: Filter, newest: int) -> WordQuery:
        if chosen.until is not None:
            newest = min(newest, microseconds(chosen.until))
        labels = replace(chosen, since=None, until=None)
        bundles = None
        if labels != Filter():
            among = self._among(labels)
            bundles = json_list(self._query(Catalog, lambda catalog: catalog.ids(labels, among)))
        return WordQuery(expression, microseconds(chosen.since or 0), newest, bundles)
