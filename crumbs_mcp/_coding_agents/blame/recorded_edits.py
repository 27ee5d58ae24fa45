"""Finds the recorded edits of a file of the repository, wherever their run had it checked out."""

import posixpath
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.keys import edit_key
from crumbs_core.model.kinds import FileEdit, Span
from crumbs_core.storage.interface import Filter, KeyQuery
from crumbs_core.storage.words import terms
from crumbs_mcp._coding_agents.blame.history import FileChange, GitCommit, GitHistory
from crumbs_mcp._coding_agents.trail.trail import Trail, project_of
from crumbs_mcp._source import Source

MAX_RUNS_PER_FILE = 300
_SEARCHED_LINES = 3
_MAX_SEARCHED_LENGTH = 200
_MAX_HITS = 200


@dataclass(eq=False)
class AuthorRun:
    bundle: Bundle
    base: GitCommit | None
    """The commit at which it began, if that is recorded and in this repository."""

    @cached_property
    def trail(self) -> Trail:
        return Trail(self.bundle)

    @cached_property
    def edits(self) -> dict[FileEdit, str]:
        """The edits that did not fail, each with its absolute path."""
        edits = [edit for edit in self.bundle.of(FileEdit) if edit.status not in ("error", "denied")]
        return {edit: self.absolute_path(edit) for edit in edits}

    def absolute_path(self, edit: FileEdit) -> str:
        path = edit.path.replace("\\", "/")
        is_absolute = path.startswith("~") or path[1:3] == ":/"
        return posixpath.normpath(path if is_absolute else posixpath.join(project_of(self.bundle), path))

    def made(self, commit: GitCommit) -> bool:
        """Whether one of the run's commands printed the commit's id, as git does on making it."""
        if not commit.id:
            return False
        report = re.compile(rf"^\[.* {commit.id[:7]}\w*\] ", re.MULTILINE)
        return any("commit" in action.script and report.search(action.output) for action in self.trail.actions)


@dataclass(frozen=True)
class RecordedEdit:
    run: AuthorRun
    event: FileEdit
    in_this_checkout: bool
    in_this_repository: bool
    """More than the file's name says so: the run's folder, or the commit at which it began."""

    @property
    def time(self) -> float:
        """No run is older than the commit at which it began, whatever its clock says."""
        base = self.run.base
        clock_behind = max(0.0, base.time - self.run.bundle.overview.started) if base else 0
        return self.event.ts + clock_behind

    @property
    def order(self) -> tuple[float, str, int]:
        return self.time, self.run.bundle.id, self.event.seq

    @property
    def discarded(self) -> bool:
        """Whether its run deleted the file or had git restore it."""
        return self.run.trail.edits[self.event].discarded_by is not None


class EditFinder:
    def __init__(self, source: Source, history: GitHistory) -> None:
        self._sources = source.with_local
        self._history = history
        self._runs: dict[str, AuthorRun] = {}
        self.skipped_runs = False
        """Whether some runs were not read, because too many have edited files of one name."""

    def prefetch(self, paths: Iterable[str]) -> None:
        queries = [KeyQuery(edit_key(path)) for path in paths]
        for source in self._sources:
            source.prefetch(queries)

    def by_path(self, change: FileChange, paths: Collection[str]) -> list[RecordedEdit]:
        """Return the edits of a file under any of its paths, the oldest first."""
        self.prefetch(paths)
        found: dict[FileEdit, RecordedEdit] = {}
        for path in dict.fromkeys(paths):
            references = [found for source in self._sources for found in source.references(edit_key(path))]
            references.sort(key=lambda reference: abs(reference.ts - change.commit.time))
            nearest = list(dict.fromkeys(reference.bundle for reference in references))
            self.skipped_runs |= len(nearest) > MAX_RUNS_PER_FILE
            for run in self._load(nearest[:MAX_RUNS_PER_FILE]).values():
                for event, edited in run.edits.items():
                    folder = self._checkout_folder(run, edited, path.replace("\\", "/"))
                    if folder is not None:
                        found[event] = self._recorded(run, event, folder)
        return sorted(found.values(), key=lambda edit: edit.order)

    def by_content(self, change: FileChange) -> list[RecordedEdit]:
        """Search for a new file's longest lines, in case it was written under a name that git never saw."""
        lines = [line.replace('"', " ") for line in change.new.lines if len(line) < _MAX_SEARCHED_LENGTH]
        queries = filter(terms, sorted(lines, key=lambda line: -len(line.strip()))[:_SEARCHED_LINES])
        readers = [source.reader for source in self._sources]
        hits = [hit for query in queries for one in readers for hit in one.search(query, Filter(), limit=_MAX_HITS)]
        edits = [(hit.bundle, hit.event) for hit in hits if isinstance(hit.event, FileEdit)]
        runs = self._load([bundle_id for bundle_id, _ in edits])
        found: dict[FileEdit, RecordedEdit] = {}
        for bundle_id, edit in edits:
            if run := runs.get(bundle_id):
                old_path = run.absolute_path(edit)
                if not self._history.text(change.commit.id, run.trail.relative(old_path)).lines:
                    same_file = [event for event, path in run.edits.items() if path == old_path]
                    found |= {event: self._recorded(run, event, run.trail.project) for event in same_file}
        return sorted((edit for edit in found.values() if edit.in_this_repository), key=lambda edit: edit.order)

    def _load(self, ids: list[str]) -> dict[str, AuthorRun]:
        bundles: dict[str, Bundle] = {}
        for source in reversed(self._sources):  # a transcript here may have grown since it was pushed
            bundles |= source.others([one for one in ids if one not in bundles])
        for bundle in bundles.values():
            if bundle.id not in self._runs:
                base = next((span.base_commit for span in bundle.of(Span) if span.base_commit), "")
                self._runs[bundle.id] = AuthorRun(bundle, self._history.recorded_commit(base))
        return {bundle_id: self._runs[bundle_id] for bundle_id in bundles}

    def _recorded(self, run: AuthorRun, event: FileEdit, folder: str) -> RecordedEdit:
        root, checkouts = self._history.root, self._history.checkouts
        named_alike = posixpath.basename(folder) in map(posixpath.basename, checkouts)
        within = any(f"{folder}/".startswith(f"{checkout}/") for checkout in checkouts)
        in_this_checkout = folder in (root.as_posix(), root.resolve().as_posix())
        return RecordedEdit(run, event, in_this_checkout, within or named_alike or run.base is not None)

    def _checkout_folder(self, run: AuthorRun, edited: str, path: str) -> str | None:
        """Return the folder in which an edited file has this path, unless that is a subfolder of the repository."""
        if not f"/{edited}".endswith(f"/{path}"):
            return None
        folder = edited.removesuffix(path).rstrip("/")
        if folder in self._history.checkouts:
            return folder
        for top in (*self._history.checkouts, project_of(run.bundle)):
            prefix = f"{top}/" if top else ""
            if folder.startswith(prefix) and folder.removeprefix(prefix) in self._history.tracked:
                return None
        return folder
