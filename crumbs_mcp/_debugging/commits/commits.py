"""Finds the commits that changed code which a run uses, since its operation last passed on other code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from crumbs_core.model.event import Event
from crumbs_core.model.keys import deploy_key
from crumbs_core.model.kinds import Deploy, Process, Work
from crumbs_mcp._debugging.baseline.selection import baseline_runs
from crumbs_mcp._debugging.commits.hunks import patched, patches, reached_hunks
from crumbs_mcp._debugging.commits.reach import Reach, crash_places
from crumbs_mcp._debugging.commits.scripts import is_script
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.code import Hunk
from crumbs_mcp._runs.checkout import repository_of
from crumbs_mcp._runs.repository import Repository, Revision
from crumbs_mcp._runs.run import Run

_MAX_COMMITS = 5
_MAX_FILES = 200
_MAX_HUNKS = 10
_MAX_BASES = 3
_MAX_TIME, _MAX_PASSES = 2**37, 2**32
_DEPLOYS_SEARCHED = 20


@dataclass(frozen=True)
class Commit:
    id: str
    """Empty for changes that were not committed."""
    subject: str
    time: float
    hunks: tuple[Hunk, ...]
    folder: str = ""
    """Where in the repository the paths of the hunks, which are those of the run, begin."""

    @property
    def hunks_from_root(self) -> list[Hunk]:
        return [replace(hunk, path=self.folder + hunk.path) for hunk in self.hunks]


@dataclass(frozen=True)
class ExplainedCommit:
    commit: Commit
    authors: list[object]
    """The facts about the coding agents' runs that wrote its hunks."""


@dataclass(frozen=True)
class Commits:
    """It holds only plain, redacted values, because an export stores it."""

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
    def of(cls, event: Event) -> "Version":
        return cls(Work.commit.of(event), Work.dirty.of(event))


class Deployed(NamedTuple):
    bundle_id: str
    event: Deploy


def commits(case: Case, run: Run) -> Commits:
    """Return the relevant commits of a run, and note them in the source so that an export can carry them."""
    found = case.derived(_received, run) or case.derived(_from_repository, run)
    if found.relevant:
        case.source.commits[run.bundle.id, run.operation.id] = found
    return found


def checkout(case: Case, run: Run) -> Repository | None:
    """Return the developer's repository, if it has the commit that a run names."""
    return case.derived(_checkout, run)


def _checkout(case: Case, run: Run) -> Repository | None:
    return repository_of(run, case.source.store)


def path_from_root(case: Case, file: str) -> str:
    """Return where a file that a run names lies in the repository."""
    run = next((run for run in case.runs if file in Work.code.of(run.operation)), None)
    repository = run and checkout(case, run)
    return repository.folder + file if repository else file


def explained(case: Case, commit: Commit) -> ExplainedCommit:
    return ExplainedCommit(commit, list(case.analysers.commit_authors(case, commit.id, commit.hunks_from_root)))


def deploy_of(case: Case, run: Run, version: Version) -> Deployed | None:
    """Return the last deploy of a version before a run."""
    key = deploy_key(run.operation.service, run.operation.environment)
    references = case.source.references(key, before=run.operation.ts, limit=_DEPLOYS_SEARCHED)
    for bundle, event in case.source.referenced(references):
        if isinstance(event, Deploy) and Version.of(event) == version:
            return Deployed(bundle.id, event)
    return None


def reach_names(case: Case, run: Run, word: str) -> bool:
    """Whether the scripts that a run reached have a word. Without the repository, that is not known."""
    reach = case.derived(_reach_in_checkout, run)
    return reach is not None and reach.scripts.names(word)


def _reach_in_checkout(case: Case, run: Run) -> Reach | None:
    repository = checkout(case, run)
    return _reach(case, run, repository) if repository else None


def _reach(case: Case, run: Run, repository: Repository) -> Reach:
    now = Version.of(run.operation)
    deployed = deploy_of(case, run, now) if now.dirty else None
    changes = patches(deployed.event.diff) if deployed else {}
    edited = {path: patched(repository.file(now.commit, path), changes[path]) for path in filter(is_script, changes)}
    return Reach(repository, now.commit, run, baseline_runs(case, run), edited)


def _received(case: Case, run: Run) -> Commits | None:
    """Return the commits that came with the bundle in an export. They are as untrusted as the bundle."""
    try:
        given = case.source.received_commits(run.bundle.id)[run.operation.id]
        from pydantic import TypeAdapter

        found = TypeAdapter(Commits).validate_python(given)
    except (ValueError, LookupError, TypeError):
        return None
    return found if all(map(_is_valid, found.relevant)) and 0 <= (found.passes or 0) < _MAX_PASSES else None


def _is_valid(commit: Commit) -> bool:
    return bool(commit.hunks and re.fullmatch("[0-9a-f]*", commit.id)) and 0 <= commit.time < _MAX_TIME


def _from_repository(case: Case, run: Run) -> Commits:
    now = Version.of(run.operation)
    if not now.commit or isinstance(run.operation, Process):
        return Commits()
    earlier = [
        Version.of(other.operation) for other in baseline_runs(case, run) if other.operation.ts < run.operation.ts
    ]
    bases = _bases(case, run, earlier)
    crash = None if earlier else next(crash_places(run), None)
    repository = checkout(case, run) if bases or crash else None
    if not repository:
        return Commits()
    reach = _reach(case, run, repository)
    for base, passes in bases[:_MAX_BASES]:
        revisions = repository.between(base.commit, now.commit)
        found = [*_uncommitted(case, run, repository, reach, base), *_committed(repository, reach, revisions or [])]
        if found or revisions is None:
            return Commits(_redacted(case, found[:_MAX_COMMITS]), passes, history_is_cut=revisions is None)
    # With nothing to compare with, the last commit to the line that crashed is the best guess.
    revisions = repository.last_to_change(now.commit, *crash) if crash and not now.dirty else []
    found = list(_committed(repository, reach, revisions or []))
    return Commits(_redacted(case, found), history_is_cut=revisions is None)


def _bases(case: Case, run: Run, earlier: list[Version]) -> list[tuple[Version, int | None]]:
    """Return the versions to compare with, the newest first, each with the number of passing runs since it.

    `earlier` has the version of each earlier passing run. If there is none, the last deploy names the version before.
    """
    now = Version.of(run.operation)
    if earlier:
        return [(version, earlier.index(version)) for version in dict.fromkeys(earlier) if version != now]
    if deployed := deploy_of(case, run, now):
        return [(Version(deployed.event.previous_commit, deployed.event.previous_dirty), None)]
    return []


def _committed(repository: Repository, reach: Reach, revisions: list[Revision]) -> Iterator[Commit]:
    room = _MAX_FILES
    for revision in revisions:
        files = [path for path in revision.files if reach.may_hold(path)][:room]
        room -= len(files)
        hunks: list[Hunk] = []
        for path in files:
            old, new = repository.file(f"{revision.id}^", path), repository.file(revision.id, path)
            hunks += reached_hunks(reach, path, old, new)
        if hunks:
            yield Commit(revision.id, revision.subject, revision.time, tuple(hunks), repository.folder)


def _uncommitted(case: Case, run: Run, repository: Repository, reach: Reach, base: Version) -> Iterator[Commit]:
    """Yield the changes in the working tree as one commit. Only deploy events record them."""
    now = Version.of(run.operation)
    versions = (base if base.commit == now.commit else Version(now.commit, ""), now)
    before_deploy, after_deploy = (deploy_of(case, run, version) if version.dirty else None for version in versions)
    old, new = (patches(deployed.event.diff) if deployed else {} for deployed in (before_deploy, after_deploy))
    hunks: list[Hunk] = []
    for path in filter(reach.may_hold, old | new):
        before, after = (patched(repository.file(now.commit, path), side.get(path, "")) for side in (old, new))
        hunks += reached_hunks(reach, path, before, after)
    if hunks:
        yield Commit("", "", after_deploy.event.ts if after_deploy else run.operation.ts, tuple(hunks))


def _redacted(case: Case, found: list[Commit]) -> list[Commit]:
    """Redact what was read from the repository, because a summary gets pasted into tickets."""
    if not found:
        return []
    from crumbs_ingest.pipeline.masking import load_redactor  # its patterns take 0.1 s to compile

    redact = load_redactor(case.source.store).redact

    def masked(lines: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(str(redact("\n".join(lines))).split("\n")) if lines else ()

    return [
        replace(
            commit,
            subject=str(redact(commit.subject)),
            hunks=tuple(
                replace(h, removed=masked(h.removed), added=masked(h.added)) for h in commit.hunks[:_MAX_HUNKS]
            ),
        )
        for commit in found
    ]
