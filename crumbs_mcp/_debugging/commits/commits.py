"""The commits, since an operation last ran on other code, that touch code which it runs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from crumbs_core.model.event import Event
from crumbs_core.model.keys import deploy_key
from crumbs_ingest.pipeline.masking import load_redactor
from crumbs_mcp._debugging.baseline.peers import peers
from crumbs_mcp._debugging.commits.hunks import patched, patches, reached_hunks
from crumbs_mcp._debugging.commits.reach import Reach, crash_places
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.code import Hunk
from crumbs_mcp._runs.repository import Repository, Revision
from crumbs_mcp._runs.run import Run

_MAX_COMMITS = 5
_MAX_FILES = 200
_DEPLOYS_SEARCHED = 20


@dataclass(frozen=True)
class Commit:
    id: str
    """Empty for changes that were not committed."""
    subject: str
    time: float
    hunks: tuple[Hunk, ...]


@dataclass(frozen=True)
class ExplainedCommit:
    commit: Commit
    authors: list[object]
    """The facts about the coding agents' runs that wrote its hunks."""


@dataclass(frozen=True)
class Commits:
    """Holds only plain values, all redacted."""

    relevant: list[Commit] = field(default_factory=list)
    """The newest first."""
    passes: int | None = None
    """How often the operation has passed since them. None if it is not known to have run before them."""
    history_is_cut: bool = False
    """Git lacks the history that would show the commits, as in a shallow clone."""


class Version(NamedTuple):
    commit: str
    dirty: str

    @classmethod
    def of(cls, event: Event, prefix: str = "") -> "Version":
        return cls(event.text(f"{prefix}commit"), event.text(f"{prefix}dirty"))


def commits(case: Case, run: Run) -> Commits:
    found = case.derived(_received, run) or case.derived(_commits, run)
    if found.relevant:
        case.source.commits[run.bundle.id, run.operation.id] = found
    return found


def explained(case: Case, commit: Commit) -> ExplainedCommit:
    return ExplainedCommit(commit, list(case.analysers.commit_authors(case, commit.id, commit.hunks)))


def deploy_of(case: Case, run: Run, version: Version) -> tuple[str, Event] | None:
    """The last deploy of a version before a run, and its bundle."""
    key = deploy_key(run.operation.service)
    for reference in case.source.references(key, before=run.operation.ts, limit=_DEPLOYS_SEARCHED):
        bundle = case.source.other(reference.bundle)
        if bundle and (event := bundle.by_seq.get(reference.seq)) and Version.of(event) == version:
            return bundle.id, event
    return None


def _received(case: Case, run: Run) -> Commits | None:
    """What came with the bundle in an export, whose reader may have no repository. It is as untrusted as the bundle."""
    try:
        given = case.source.reader.received_commits([run.bundle.id])[run.bundle.id][run.operation.id]
        from pydantic import TypeAdapter

        found = TypeAdapter(Commits).validate_python(given)
    except (ValueError, LookupError, TypeError):
        return None
    valid = all(c.hunks and re.fullmatch("[0-9a-f]*", c.id) and 0 <= c.time < 2**37 for c in found.relevant)
    return found if valid and 0 <= (found.passes or 0) < 2**32 else None


def _commits(case: Case, run: Run) -> Commits:
    now = Version.of(run.operation)
    if not now.commit or run.operation.kind == "process":
        return Commits()
    earlier = [Version.of(peer.operation) for peer in peers(case, run) if peer.operation.ts < run.operation.ts]
    bases: list[tuple[Version, int | None]] = [(v, earlier.index(v)) for v in dict.fromkeys(earlier) if v != now]
    if not earlier and (deploy := deploy_of(case, run, now)):
        bases = [(Version.of(deploy[1], "previous_"), None)]
    crash = None if earlier else next(crash_places(run), None)
    repository = Repository.holding(now.commit, case.source.store) if bases or crash else None
    if not repository:
        return Commits()
    reach = Reach(repository, now.commit, run, peers(case, run))
    for base, passes in bases[:3]:
        found = [*_uncommitted(case, run, repository, reach, base)]
        revisions = repository.between(base.commit, now.commit)
        found += _committed(repository, reach, revisions or [])
        if found or revisions is None:
            return Commits(_redacted(case, found[:_MAX_COMMITS]), passes, history_is_cut=revisions is None)
    revisions = repository.last_to_change(now.commit, *crash) if crash and not now.dirty else []
    found = list(_committed(repository, reach, revisions or []))
    return Commits(_redacted(case, found), history_is_cut=revisions is None)


def _committed(repository: Repository, reach: Reach, revisions: list[Revision]) -> Iterator[Commit]:
    room = _MAX_FILES
    for revision in revisions:
        files = [path for path in revision.files if reach.may_hold(path)][:room]
        room -= len(files)
        sides = [(p, repository.file(f"{revision.id}^", p), repository.file(revision.id, p)) for p in files]
        if hunks := tuple(hunk for side in sides for hunk in reached_hunks(reach, *side)):
            yield Commit(revision.id, revision.subject, revision.time, hunks)


def _uncommitted(case: Case, run: Run, repository: Repository, reach: Reach, base: Version) -> Iterator[Commit]:
    """The changes in the working tree, which only a deploy event has."""
    now = Version.of(run.operation)
    versions = (base if base.commit == now.commit else Version(now.commit, ""), now)
    deploys = [deploy_of(case, run, version) if version.dirty else None for version in versions]
    old, new = (patches(deploy[1].text("diff")) if deploy else {} for deploy in deploys)
    hunks: list[Hunk] = []
    for path in filter(reach.may_hold, old | new):
        before, after = (patched(repository.file(now.commit, path), side.get(path, "")) for side in (old, new))
        hunks += reached_hunks(reach, path, before, after)
    if hunks:
        yield Commit("", "", deploys[1][1].ts if deploys[1] else run.operation.ts, tuple(hunks))


def _redacted(case: Case, found: list[Commit]) -> list[Commit]:
    """What is read from the repository has not been through the store, and a summary gets pasted into tickets."""
    if not found:
        return []
    redact = load_redactor(case.source.store).redact

    def masked(lines: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(str(redact("\n".join(lines))).split("\n")) if lines else ()

    return [
        replace(
            commit,
            subject=str(redact(commit.subject)),
            hunks=tuple(replace(h, removed=masked(h.removed), added=masked(h.added)) for h in commit.hunks[:10]),
        )
        for commit in found
    ]
