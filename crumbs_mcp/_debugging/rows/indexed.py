"""Loads the database events of other bundles that the index has under some keys."""

from collections.abc import Iterable

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.kinds import DbEvent
from crumbs_core.storage.interface import KeyQuery
from crumbs_mcp._findings.case import Case

_MAX_BUNDLES = 300


def indexed_events(case: Case, queries: Iterable[KeyQuery]) -> list[tuple[Bundle, DbEvent]]:
    """Return the events that each query finds. What the case has not asked before is fetched in one batch."""
    return case.derived(_Loader).load(list(dict.fromkeys(queries)))


class _Loader:
    """Remembers a case's answers, and limits how many bundles it reads."""

    def __init__(self, case: Case) -> None:
        self._source = case.source
        self._answers: dict[KeyQuery, list[tuple[Bundle, DbEvent]]] = {}
        self._bundle_ids: set[str] = set()

    def load(self, queries: list[KeyQuery]) -> list[tuple[Bundle, DbEvent]]:
        if new := [query for query in queries if query not in self._answers]:
            self._fetch(new)
        return [found for query in queries for found in self._answers[query]]

    def _fetch(self, queries: list[KeyQuery]) -> None:
        answers = self._source.lookup(queries)
        wanted = dict.fromkeys(reference.bundle for references in answers for reference in references)
        bundles = self._source.others([bundle_id for bundle_id in wanted if self._admit(bundle_id)])
        for query, references in zip(queries, answers, strict=True):
            self._answers[query] = []
            for reference in references:
                bundle = bundles.get(reference.bundle)
                if bundle and isinstance(event := bundle.by_seq.get(reference.seq), DbEvent):
                    self._answers[query].append((bundle, event))

    def _admit(self, bundle_id: str) -> bool:
        if len(self._bundle_ids) < _MAX_BUNDLES:
            self._bundle_ids.add(bundle_id)
        return bundle_id in self._bundle_ids
