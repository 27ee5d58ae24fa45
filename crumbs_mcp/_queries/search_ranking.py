"""Ranks whole bundles for some words, with failed and unusual runs before their healthy twins."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

from crumbs_core.model.overview import Overview
from crumbs_core.storage.interface import CodePath, Entry, Filter, Occurrences, microseconds
from crumbs_core.storage.words import Word, stem
from crumbs_mcp._queries.leading_findings import LeadingFinding, hidden_findings
from crumbs_mcp._source import Source

_BUNDLES_PER_WORD = 5000
_MAX_CANDIDATES = 2000
_FAILURES_ADDED = 200
_EVENTS_ANALYSED = 4000
_IN_TITLE, _IN_FINDING, _IN_EVENT = 2.0, 1.5, 1.0
_SHORT_RUN = 50
"""A bundle with more events than this is likely to have a word by chance."""
_UNUSUAL, _ON_RARE_PATH = 2.5, 1.25
_RARE_SHARE = 0.05
_MAX_RARE_PATHS, _FEW_MATCHES = 200, 5
_EACH_TWIN = 0.5
_MAX_ROUTES, _ROUTES_PER_WORD, _BUNDLES_PER_ROUTE = 2000, 10, 200
_FIELD_NAMES = """
    body caller code commit content count database file frame function header host key length level line local message
    method operation request response route row size source statement status system table type url
"""
"""The words in the names of the commonest events' own fields, which the index cannot tell from an application's."""
_PART_OF_NAME = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|[0-9]+")


@dataclass
class Candidate:
    """A bundle, and for each word that it has, how much that place counts."""

    entry: Entry
    places: dict[Word, float] = field(default_factory=dict)
    finding: LeadingFinding | None = None
    rare_path: CodePath | None = None
    score: float = 0

    @property
    def unusual(self) -> bool:
        return self.entry.overview.status == "failed" or bool(self.finding)

    @property
    def twins(self) -> Hashable:
        """Equal for the repeats of a failure, and for the healthy runs of an operation."""
        seen = self.entry.overview
        if seen.conversation:
            return self.entry.id
        return seen.signature or (seen.twins, self.finding and self.finding.title)

    @property
    def remark(self) -> str:
        """Why a run that did not fail stands out."""
        if self.finding:
            return f"FINDING: {self.finding.title}"
        path = self.rare_path
        return f"a rare path, as in {path.bundles} of {path.twins} such runs" if path else ""

    def note(self, words: Iterable[Word], text: str, count: float) -> None:
        """Count the words that are in a text of the bundle."""
        stems = _stems(text)
        for word in words:
            if (own := _stems(word.text)) and own in stems:
                self.places[word] = max(count, self.places.get(word, 0))


def ranked_bundles(source: Source, words: list[Word], chosen: Filter) -> tuple[list[Candidate], dict[Word, float]]:
    """Return the bundles that have any of the words, the best first, and the weight of each word."""
    found = dict(zip(words, source.reader.occurrences(words, chosen, _BUNDLES_PER_WORD), strict=True))
    stored = sum(source.reader.totals(chosen).by_status.values())
    found |= {word: _apart_from_fields(source, word, found[word], chosen, stored) for word in words if _is_field(word)}
    weights = {word: math.log(1 + stored / max(1, where.total)) for word, where in found.items()}
    candidates = _candidates(source, {word: where.bundles for word, where in found.items()}, weights, chosen)

    def score(candidate: Candidate) -> float:
        total = sum(weights[word] * count for word, count in candidate.places.items())
        return total * (_UNUSUAL if candidate.unusual else _ON_RARE_PATH if candidate.rare_path else 1)

    _add_findings(source, candidates, score)
    for candidate in candidates:
        if candidate.finding:
            candidate.note(words, candidate.finding.title, _IN_FINDING)
            candidate.note(words, " ".join(candidate.finding.details), _IN_EVENT)
    matching = [candidate for candidate in candidates if candidate.places]
    return _twins_apart(matching, score, lambda before: _EACH_TWIN**before), weights


def unusual_among(source: Source, ids: Iterable[str], query: str, chosen: Filter) -> list[Candidate]:
    """Return one of each kind of the runs that failed or have a finding, the newest first, then of the rare paths."""
    overviews = source.reader.overviews(list(ids))
    candidates = [Candidate(Entry(*row)) for row in overviews.items()]
    if len(candidates) > _FEW_MATCHES:  # a few are all in sight, and finding rare paths counts every twin
        candidates = _with_rare_paths(source, overviews, chosen)
    added = tuple(one.entry.id for one in candidates if one.entry.id not in overviews)
    matching = {*overviews, *(source.reader.count_hits(query, replace(chosen, ids=added)) if added else ())}
    candidates = [one for one in candidates if one.entry.id in matching]
    _add_findings(source, candidates, lambda one: _ON_RARE_PATH if one.rare_path else 1, _EVENTS_ANALYSED // 4)
    newest_last = sorted(candidates, key=lambda candidate: (candidate.entry.overview.started, candidate.entry.id))
    kinds = {candidate.twins: candidate for candidate in newest_last if candidate.unusual}
    rare = {one.rare_path: one for one in reversed(newest_last) if one.rare_path and not one.unusual}
    on_rare_paths = [rare[path] for path in sorted(rare, reverse=True)]
    return sorted(kinds.values(), key=lambda candidate: -candidate.entry.overview.started) + on_rare_paths


def _is_field(word: Word) -> bool:
    return _stems(word.text) != "" and _stems(word.text) in _stems(_FIELD_NAMES)


def _apart_from_fields(source: Source, word: Word, found: Occurrences, chosen: Filter, stored: int) -> Occurrences:
    """Every query has a `statement`, and every traceback a `line`. Such a word tells only where a route has it."""
    routes = [] if chosen.route else source.known("route", _MAX_ROUTES)
    having = [replace(chosen, route=route) for route in routes if _stems(word.text) in _stems(route)][:_ROUTES_PER_WORD]
    bundles = [entry.id for one in having for entry in source.reader.entries(one, limit=_BUNDLES_PER_ROUTE)]
    total = sum(sum(source.reader.totals(one).by_status.values()) for one in having)
    return Occurrences(bundles, total) if bundles else Occurrences(found.bundles, stored)


def _with_rare_paths(source: Source, overviews: dict[str, Overview], chosen: Filter) -> list[Candidate]:
    """Add the first run of each path that few of these bundles' twins took, however old it is."""
    paths = source.reader.code_paths({seen.twins for seen in overviews.values()}, chosen)
    rare = {key: path for key, path in paths.items() if path.bundles <= _RARE_SHARE * path.twins}
    firsts = [path.first for path in sorted(rare.values(), reverse=True)[:_MAX_RARE_PATHS]]
    overviews = overviews | source.reader.overviews(firsts)
    return [Candidate(Entry(one, seen), rare_path=rare.get(seen.code_path or "")) for one, seen in overviews.items()]


def _candidates(
    source: Source, bundles: Mapping[Word, list[str]], weights: Mapping[Word, float], chosen: Filter
) -> list[Candidate]:
    """The bundles whose words weigh the most. Failures are added, since a common word lists only its newest bundles."""
    had: dict[str, list[Word]] = defaultdict(list)
    for word, ids in bundles.items():
        for one in ids:
            had[one].append(word)
    heaviest = sorted(had, key=lambda one: -sum(weights[word] for word in had[one]))[:_MAX_CANDIDATES]
    overviews = source.reader.overviews(heaviest)
    if chosen.status in (None, "failed"):
        failures = source.reader.entries(replace(chosen, status="failed"), grouped=True, limit=_FAILURES_ADDED)
        overviews |= {entry.id: entry.overview for entry in failures}
    candidates = _with_rare_paths(source, overviews, chosen)
    numbers = [word for word in weights if any(map(str.isdigit, word.text))]
    for candidate in candidates:
        seen = candidate.entry.overview
        by_chance = 1 + math.log(max(1, seen.events / _SHORT_RUN))
        candidate.places = dict.fromkeys(had.get(candidate.entry.id, ()), _IN_EVENT / by_chance)
        candidate.note(weights, seen.title, _IN_TITLE)
        candidate.note(numbers, seen.url, _IN_TITLE)  # there a number says what the request was about
    return candidates


def _add_findings(
    source: Source, candidates: list[Candidate], score: Callable[[Candidate], float], events: int = _EVENTS_ANALYSED
) -> None:
    """Analyse the most promising runs of each operation. Of its twins, a run of a rare length comes first."""
    lengths = Counter((candidate.twins, candidate.entry.overview.events) for candidate in candidates)

    def promise(candidate: Candidate) -> float:
        return score(candidate) * (1 + 1 / lengths[candidate.twins, candidate.entry.overview.events])

    in_turn = _twins_apart(candidates, promise, lambda before: 1 / math.sqrt(1 + before))
    findings = hidden_findings(source, [candidate.entry for candidate in in_turn], events)
    for candidate in candidates:
        candidate.finding = findings.get(candidate.entry.id)


def _twins_apart(
    candidates: list[Candidate], score: Callable[[Candidate], float], share: Callable[[int], float]
) -> list[Candidate]:
    """Sort by score, of which a run keeps a share by how many of its twins are before it.

    The newest wins a tie, but of the runs on one rare path the oldest, because a busy process keeps only its calls.
    """

    def order(one: Candidate) -> tuple[float, int, int, str]:
        started = microseconds(one.entry.overview.started)
        since = one.rare_path.since if one.rare_path and not one.unusual else started
        return -score(one), -since, started, one.entry.id

    before: Counter[Hashable] = Counter()
    ordered = sorted(candidates, key=order)
    for candidate in ordered:
        candidate.score = score(candidate) * share(before[candidate.twins])
        before[candidate.twins] += 1
    return sorted(ordered, key=lambda candidate: -candidate.score)


@lru_cache(maxsize=5000)
def _stems(text: str) -> str:
    """The stems of a text's words, with a space around each."""
    parts = _PART_OF_NAME.findall(text)
    return f" {' '.join(map(stem, parts))} " if parts else ""
