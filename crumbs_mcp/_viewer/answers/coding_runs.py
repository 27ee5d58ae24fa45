"""The runs that were imported from the transcripts of coding agents."""

import re
from dataclasses import dataclass, replace

from crumbs_core.model.kinds import Span
from crumbs_core.storage.interface import Entry, Filter
from crumbs_mcp._queries.arguments import text_argument, time_argument
from crumbs_mcp._source import Source
from crumbs_mcp._viewer.answers.cards import BundleCard, card
from crumbs_mcp._viewer.answers.library import MAX_FACET_VALUES

_MAX_RUNS = 1000
_WORKTREE = re.compile(r"[\\/]\.claude[\\/]worktrees[\\/].*")


@dataclass
class ImportedRun:
    bundle: BundleCard
    project: str
    """The folder of the run. For a run in one of Claude Code's worktrees, that of the main checkout."""
    subagent: bool


@dataclass
class CodingRuns:
    runs: list[ImportedRun]
    """The oldest comes first."""
    truncated: bool
    """Whether older runs were left out."""
    agents: list[str]
    """With `projects`, the values that the filters can take."""
    projects: list[str]


def coding_runs(
    source: Source, agent: str | None = None, project: str | None = None, since: str | None = None
) -> CodingRuns:
    by_agent = {name: _newest(source, Filter(agent=name)) for name in source.known("agent", MAX_FACET_VALUES)}
    by_agent = {name: entries for name, entries in by_agent.items() if entries}
    projects = {_project(entry) for entries in by_agent.values() for entry in entries} - {""}
    chosen = Filter(project=text_argument(project, "project"), since=time_argument(since, "since"))
    names = [name for name in by_agent if agent in (None, name)]
    entries = [entry for name in names for entry in _newest(source, replace(chosen, agent=name))]
    entries.sort(key=lambda entry: (entry.overview.started, entry.id))
    return CodingRuns(_runs(source, entries[-_MAX_RUNS:]), len(entries) > _MAX_RUNS, sorted(by_agent), sorted(projects))


def _newest(source: Source, chosen: Filter) -> list[Entry]:
    """Only the overview of a coding run follows its turns."""
    return [entry for entry in source.entries(chosen, limit=_MAX_RUNS + 1) if entry.overview.last_turn is not None]


def _runs(source: Source, entries: list[Entry]) -> list[ImportedRun]:
    first_events = source.reader.first_events([entry.id for entry in entries])
    subagents = {one for one, first in first_events.items() if isinstance(first, Span) and first.subagent_of}
    return [ImportedRun(card(entry.id, entry.overview), _project(entry), entry.id in subagents) for entry in entries]


def _project(entry: Entry) -> str:
    return _WORKTREE.sub("", entry.overview.project or "")
