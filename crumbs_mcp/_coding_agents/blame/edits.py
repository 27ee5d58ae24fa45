"""The recorded edits of a file of the repository, wherever their run had it checked out."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.keys import edit_key
from crumbs_core.storage.interface import Filter
from crumbs_core.storage.words import terms
from crumbs_mcp._coding_agents.blame.history import Change, Commit, History
from crumbs_mcp._coding_agents.trail.trail import Trail
from crumbs_mcp._source import Source

MOST_RUNS = 300
_MOST_HITS = 200


@dataclass(eq=False)
class Run:
    bundle: Bundle
    base: Commit | None
    """The commit at which it began, if that is recorded and in this repository."""

    @cached_property
    def trail(self) -> Trail:
        return Trail(self.bundle)

    def made(self, commit: Commit) -> bool:
        """Whether one of its own commands printed the commit's id as git does on making it."""
        said = re.compile(rf"^\[.* {commit.id[:7]}\w*\] ", re.MULTILINE)
        return bool(commit.id) and any("commit" in c.script and said.search(c.output) for c in self.trail.calls)


@dataclass(frozen=True)
class Edit:
    run: Run
    event: Event
    here: bool
    """It was made in this very checkout."""
    kin: bool
    """More than the file's name says that it was made in this repository."""

    @property
    def order(self) -> tuple[float, str, int]:
        """No run is older than the commit at which it began, whatever its clock says."""
        bundle, base = self.run.bundle, self.run.base
        behind = max(0.0, base.time - bundle.overview.started) if base else 0
        return self.event.ts + behind, bundle.id, self.event.seq


class Edits:
    def __init__(self, source: Source, history: History) -> None:
        self._source, self._history = source, history
        self._run = cache(self._read)
        self.passed_over = 0
        """How many runs were not read, because too many have edited files of one name."""

    def of(self, change: Change, paths: Iterable[str]) -> list[Edit]:
        """The edits of a file under any of its paths, the oldest first."""
        found: dict[Event, Edit] = {}
        for path in dict.fromkeys(paths):
            references = self._source.references(edit_key(path))
            references.sort(key=lambda reference: abs(reference.ts - change.commit.time))
            nearest = list(dict.fromkeys(reference.bundle for reference in references))
            self.passed_over = max(self.passed_over, len(nearest) - MOST_RUNS)
            for run in filter(None, map(self._run, nearest[:MOST_RUNS])):
                for event in _made(run):
                    if (folder := self._checkout(run, _path(run, event), path.replace("\\", "/"))) is not None:
                        found[event] = self._edit(run, event, folder)
        return sorted(found.values(), key=lambda edit: edit.order)

    def under_lost_names(self, change: Change) -> list[Edit]:
        """The edits of files that may have become a new one before git saw them, found by its longest lines."""
        longest = sorted((line for line in change.new.lines if len(line) < 200), key=lambda line: -len(line.strip()))
        found: dict[Event, Edit] = {}
        for query in filter(terms, (line.replace('"', " ") for line in longest[:3])):
            for hit in self._source.reader.search(query, Filter(), limit=_MOST_HITS):
                if (first := hit.event).kind == "file.edit" and (run := self._run(hit.bundle)):
                    old, project = _path(run, first), run.trail.project
                    if not self._history.text(change.commit.id, run.trail.relative(old)).lines:
                        found |= {e: self._edit(run, e, project) for e in _made(run) if _path(run, e) == old}
        return sorted((edit for edit in found.values() if edit.kin), key=lambda edit: edit.order)

    def _read(self, bundle_id: str) -> Run | None:
        if not (bundle := self._source.other(bundle_id)):
            return None
        base = next(filter(None, (span.text("base_commit") for span in bundle.of_kind("span"))), "")
        return Run(bundle, self._history.recorded(base))

    def _edit(self, run: Run, event: Event, folder: str) -> Edit:
        checkouts = self._history.checkouts
        named_alike = posixpath.basename(folder) in map(posixpath.basename, checkouts)
        within = any(f"{folder}/".startswith(f"{checkout}/") for checkout in checkouts)
        here = folder in (self._history.root.as_posix(), self._history.root.resolve().as_posix())
        return Edit(run, event, here, within or named_alike or run.base is not None)

    def _checkout(self, run: Run, edited: str, path: str) -> str | None:
        """The folder in which an edited file has this path, unless that is only a subfolder of the repository."""
        if not f"/{edited}".endswith(f"/{path}"):
            return None
        folder = edited.removesuffix(path).rstrip("/")
        if folder in self._history.checkouts:
            return folder
        for top in (*self._history.checkouts, _project(run)):
            below = folder.removeprefix(f"{top}/") if top else folder
            if (below != folder or not top) and below in self._history.tracked:
                return None
        return folder


def _project(run: Run) -> str:
    return (run.bundle.overview.project or "").replace("\\", "/").rstrip("/")


def _path(run: Run, edit: Event) -> str:
    path = edit.text("path").replace("\\", "/")
    return posixpath.normpath(path if re.match(r"[A-Za-z]:/|~", path) else posixpath.join(_project(run), path))


def _made(run: Run) -> Iterator[Event]:
    return (event for event in run.bundle.of_kind("file.edit") if event.status not in ("error", "denied"))
