"""Selects a run's peers: the other tests and requests that ran some of the same functions."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from crumbs_core.model.baseline import ENOUGH_BASELINE_RUNS
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.keys import execution_key, operation_key
from crumbs_core.model.kinds import Test, Work
from crumbs_core.storage.interface import KeyQuery, Reference
from crumbs_mcp._debugging.baseline.selection import baseline_runs
from crumbs_mcp._debugging.commits.commits import Version
from crumbs_mcp._debugging.execution.execution import Execution, blocks_of, traced_operations
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.run import Run

_MAX_REFERENCES = 3000
"""On each side of the run in time."""
_MAX_FAILING, _MAX_PASSING_TESTS, _MAX_PASSING_REQUESTS = 100, 800, 60
_MAX_EVENTS = 4000
"""Of the failing peers, and again of the passing ones."""
_MAX_REPRODUCTIONS = 2
"""Someone who sees a wrong reply tries again so often."""
_PAGE_LENGTH = 1000


@dataclass(frozen=True, eq=False)
class Peer:
    run: Run
    blocks: dict[str, int]

    def changed_functions(self, execution: Execution) -> Iterator[str]:
        """Yield the ids of the functions of which it ran another text."""
        names_by_file = [Work.code.of(operation) for operation in traced_operations(self.run)]
        for id, function in execution.functions.items():
            for names in names_by_file if id not in self.blocks else ():
                if isinstance(listed := names.get(function.file), list) and function.function in listed:
                    yield id
                    break


@dataclass(frozen=True)
class Peers:
    passing: list[Peer]
    """The most similar first."""
    failing: list[Peer]
    last_pass: Peer | None
    """The last earlier run of the same operation that passed, on whatever code."""
    repeats: list[Peer] = field(default_factory=list)
    """If the run did not fail, those with its input and its reply. They are as right or as wrong as it is."""
    is_routine: bool = False
    """Whether the run did not fail, and many others with its input had its reply or took its path."""


def find_peers(case: Case, run: Run, execution: Execution) -> Peers:
    """Return the peers that ran the same code. If too few passed, the run's baseline on other code is added."""
    blocks = blocks_of(run)
    baseline = [Peer(other, taken) for other in baseline_runs(case, run) if (taken := blocks_of(other))]
    known = {peer.run.bundle.id for peer in baseline} | {run.bundle.id}
    nearby = [Peer(other, blocks_of(other)) for other in _nearby_runs(case, run, known)]
    related = [peer for peer in (*baseline, *nearby) if not blocks.keys().isdisjoint(peer.blocks)]
    current = _once_per_test(run, [peer for peer in related if _ran_same_code(peer, run, execution)])
    passing = [peer for peer in current if _passed(peer.run)]
    if len(passing) < ENOUGH_BASELINE_RUNS:
        passing += [peer for peer in baseline if peer not in passing]
    same_input = [] if run.failed else [peer for peer in passing if _has_same_input(peer.run, run)]
    repeats = [peer for peer in same_input if _has_same_reply(peer, run, blocks)]
    is_routine = sum(peer in repeats or peer.blocks == blocks for peer in same_input) > _MAX_REPRODUCTIONS
    passing = [peer for peer in passing if peer not in repeats]
    passing.sort(key=lambda peer: -_similarity(blocks, peer.blocks))
    failing = [one for one in current if run.failed and one.run.failed and one.run.operation.kind == run.operation.kind]
    last_pass = next((peer for peer in baseline if peer.run.operation.ts < run.operation.ts), None)
    return Peers(passing, failing, last_pass, repeats, is_routine)


def _nearby_runs(case: Case, run: Run, known: set[str]) -> Iterator[Run]:
    """Yield a run from each of the traced bundles that are nearest in time.

    They are read past the source's cache, so that an export does not take hundreds of runs along.
    """
    reader, key, ts = case.source.reader, execution_key(run.operation), run.operation.ts
    earlier, later = reader.lookup(
        [
            KeyQuery(key, before=ts, limit=_MAX_REFERENCES, reruns=False),
            KeyQuery(key, after=ts, limit=_MAX_REFERENCES, oldest_first=True, reruns=False),
        ]
    )
    by_distance = sorted([*earlier, *later], key=lambda reference: abs(reference.ts - ts))
    nearest = {reference.bundle: reference for reference in by_distance if reference.bundle not in known}.values()
    most_passing = _MAX_PASSING_TESTS if isinstance(run.operation, Test) else _MAX_PASSING_REQUESTS
    chosen = _affordable([one for one in nearest if one.status == "ok"], most_passing)
    if run.failed:
        chosen += _affordable([one for one in nearest if one.status == "failed"], _MAX_FAILING)
    loaded = reader.load([reference.bundle for reference in chosen])
    for reference in chosen:
        bundle = loaded.get(reference.bundle)
        if not isinstance(bundle, Bundle) or not bundle.overview.shares_environment(run.bundle.overview):
            continue
        if event := bundle.by_seq.get(reference.seq):
            yield Run(bundle, next((above for above in bundle.ancestors(event) if isinstance(above, Test)), event))


def _affordable(references: list[Reference], most: int) -> list[Reference]:
    """Return as many as the limits allow: the nearest for one half, and an even sample of the rest for the other."""
    events = sum(reference.bundle_events for reference in references)
    most = min(most, len(references) * _MAX_EVENTS // max(events, 1))
    if len(references) <= most:
        return references
    half = max(most // 2, ENOUGH_BASELINE_RUNS)
    rest = references[half:]
    return references[:half] + rest[:: len(rest) // half + 1]


def _ran_same_code(peer: Peer, run: Run, execution: Execution) -> bool:
    """A pass at another version counts if the functions that both ran are unchanged. A failure may be fixed by now."""
    if Version.of(run.operation).commit and _is_same_version(peer.run, run):
        return True
    return (_is_same_version(peer.run, run) or not peer.run.failed) and not any(peer.changed_functions(execution))


def _is_same_version(one: Run, other: Run) -> bool:
    return Version.of(one.operation) == Version.of(other.operation)


def _once_per_test(run: Run, peers: list[Peer]) -> list[Peer]:
    """Keep only the nearest run of each other test, so that running a test again gives it no more weight."""
    found: dict[object, Peer] = {}

    def distance(peer: Peer) -> tuple[bool, float]:
        return not _is_same_version(peer.run, run), abs(peer.run.operation.ts - run.operation.ts)

    for peer in sorted(peers, key=distance):
        operation = peer.run.operation
        found.setdefault(operation.name if isinstance(operation, Test) else operation, peer)
    return [peer for peer in found.values() if not (peer.run.failed and _is_same_test(peer.run, run))]


def _is_same_test(one: Run, other: Run) -> bool:
    return isinstance(one.operation, Test) and one.operation.name == other.operation.name


def _passed(run: Run) -> bool:
    return run.passed and Test.outcome.of(run.operation) != "skipped"


def _has_same_input(one: Run, other: Run) -> bool:
    return operation_key(one.operation) == operation_key(other.operation) and one.input == other.input


def _has_same_reply(peer: Peer, run: Run, blocks: dict[str, int]) -> bool:
    """Pages differ in their tokens and times, which have a fixed length. Without a reply, the path has to tell."""
    own, other = run.response_body, peer.run.response_body
    if not own or Version.of(peer.run.operation) != Version.of(run.operation):
        return own == other and peer.blocks == blocks
    return own == other or (isinstance(own, str) and isinstance(other, str) and len(own) == len(other) > _PAGE_LENGTH)


def _similarity(one: dict[str, int], other: dict[str, int]) -> float:
    """The Jaccard index of the functions that two runs ran."""
    shared = len(one.keys() & other.keys())
    return shared / (len(one) + len(other) - shared)
