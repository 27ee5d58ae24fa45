"""The runs that were imported from the transcripts of coding agents."""

import re
from dataclasses import dataclass

from crumbs_core.model.kinds import Span
from crumbs_core.storage.interface import Filter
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


def coding_runs(
    source: Source, agent: str | None = None, project: str | None = None, since: str | None = None
) -> CodingRuns:
    agents = [text_argument(agent, "agent")] if agent else source.known("agent", MAX_FACET_VALUES)
    project, earliest = text_argument(project, "project"), time_argument(since, "since")
    runs = [run for name in agents for run in _newest_runs(source, Filter(agent=name, project=project, since=earliest))]
    runs.sort(key=lambda run: (run.bundle.started, run.bundle.id))
    return CodingRuns(runs[-_MAX_RUNS:], truncated=len(runs) > _MAX_RUNS)


def _newest_runs(source: Source, chosen: Filter) -> list[ImportedRun]:
    entries = source.entries(chosen, limit=_MAX_RUNS + 1)
    first_events = source.reader.first_events([entry.id for entry in entries])
    runs = []
    for entry in entries:
        first = first_events.get(entry.id)
        if isinstance(first, Span) and first.has(Span.transcript):
            project = _WORKTREE.sub("", entry.overview.project or "")
            runs.append(ImportedRun(card(entry.id, entry.overview), project, subagent=bool(first.subagent_of)))
    return runs
