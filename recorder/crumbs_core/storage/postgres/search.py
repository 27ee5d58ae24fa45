"""The part of a `Reader` that searches."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from crumbs_core.model.event import Event
from crumbs_core.storage.index.fulltext import MAX_COUNTED
from crumbs_core.storage.interface import Filter, Hit, Occurrences, PageStart
from crumbs_core.storage.postgres.catalog import CatalogReader
from crumbs_core.storage.postgres.matching import Lines, Match, Matches
from crumbs_core.storage.postgres.queries import Query, text_query, word_query
from crumbs_core.storage.postgres.scope import FAR_FUTURE, bounded, scope_of
from crumbs_core.storage.words import Word, terms

_BUNDLES_COUNTED = 5000
"""If more have a word, their number is estimated from the time that the newest of them span."""
_FIRST_CHUNKS = 2000


class SearchReader(CatalogReader):
    def search(
        self, query: str, chosen: Filter, *, limit: int | None = None, start: PageStart | None = None
    ) -> list[Hit]:
        newest, skip = (max(0, min(number, FAR_FUTURE)) for number in start or (FAR_FUTURE, 0))
        stop = None if limit is None else min(skip + limit, FAR_FUTURE)
        [matches] = self._matches([self._text_query(query)], chosen, stop or _FIRST_CHUNKS, newest)
        return [Hit(match.id, event) for match, event in self._events(list(islice(matches, skip, stop)))]

    def count_hits(self, query: str, chosen: Filter) -> dict[str, int]:
        [matches] = self._matches([self._text_query(query)], chosen, _FIRST_CHUNKS)
        counts = Counter(match.id for match in islice(matches, MAX_COUNTED))
        return dict(counts) if counts.total() < MAX_COUNTED else {}

    def occurrences(self, words: Sequence[Word], chosen: Filter, limit: int) -> list[Occurrences]:
        most = max(limit, _BUNDLES_COUNTED)
        found = [_bundles(one, most + 1) for one in self._matches(list(map(word_query, words)), chosen, most + 1)]
        totals = self.totals(chosen) if any(len(times) > most for times in found) else None

        def total(times: list[int]) -> int:
            if len(times) <= most or not totals or totals.oldest is None:
                return len(times)
            estimate = len(times) * (times[0] - totals.oldest * 1e6) / max(1, times[0] - times[-1])
            return max(len(times), min(round(estimate), sum(totals.by_status.values())))

        return [Occurrences(list(times)[:limit], total(list(times.values()))) for times in found]

    def best_hits(self, weights: Mapping[Word, float], ids: Collection[str]) -> dict[str, Event]:
        sums: dict[Match, float] = defaultdict(float)
        streams = self._matches(list(map(word_query, weights)), Filter(ids=tuple(ids)), _FIRST_CHUNKS)
        for weight, matches in zip(weights.values(), streams, strict=True):
            for match in matches:
                sums[match] += weight
        best = {match.id: match for match in sorted(sums, key=lambda one: (sums[one], -one.chunk, -one.place))}
        return {match.id: event for match, event in self._events(list(best.values()))}

    def _text_query(self, query: str) -> Query:
        wanted = terms(query.replace("\0", " "))
        return text_query(wanted, self._store.masks(wanted))

    def _matches(
        self, queries: list[Query], chosen: Filter, wanted: int, newest: int = FAR_FUTURE
    ) -> list[Iterator[Match]]:
        """Return the matches of each query. The first chunks of all are fetched together."""
        if not (scope := scope_of(self._database, self._project, replace(chosen, since=None, until=None))):
            return [iter(()) for _ in queries]
        times = bounded(chosen.since or 0), newest if chosen.until is None else min(newest, bounded(chosen.until))
        searches = [Matches(self._database, scope, query, times, wanted) for query in queries]
        return list(map(Matches.stream, searches, self._database.read(*map(Matches.statement, searches))))

    def _events(self, matches: list[Match]) -> list[tuple[Match, Event]]:
        lines = Lines(self._database, matches)
        events = {match: lines.event(match) for match in sorted(matches, key=lambda one: (one.bundle, one.chunk))}
        return [(match, event) for match in matches if (event := events[match])]


def _bundles(matches: Iterable[Match], most: int) -> dict[str, int]:
    """Return the first bundles that have a match, each with the time of its newest."""
    times: dict[str, int] = {}
    for match in matches:
        times.setdefault(match.id, -match.age)
        if len(times) == most:
            break
    return times
