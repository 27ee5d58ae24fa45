"""Blame's hook into a summary: the coding agents' runs behind the hunks of a commit that the summary shows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from crumbs_core.errors import CrumbsError
from crumbs_core.model.keys import edit_key
from crumbs_core.model.kinds import FileEdit
from crumbs_core.storage.interface import KeyQuery
from crumbs_mcp._coding_agents.blame.authors import AuthoredLines, Authors
from crumbs_mcp._coding_agents.blame.confidence import EditMatch
from crumbs_mcp._coding_agents.blame.edit_context import edit_context
from crumbs_mcp._coding_agents.blame.history import GitHistory
from crumbs_mcp._coding_agents.blame.source_text import distinctive_length, line_key
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.code import Hunk
from crumbs_mcp._runs.repository import Repository
from crumbs_recorder._shared.location import project_root

_MAX_AUTHORS = 2
_GIT_TIMEOUT = 3


@dataclass(frozen=True)
class CommitAuthor:
    run: str
    """The id of the run's bundle."""
    agent: str | None
    edit: FileEdit
    confidence: float
    is_guess: bool
    prompt: str | None


def commit_authors(case: Case, commit: str, hunks: Sequence[Hunk]) -> list[CommitAuthor]:
    """Git is not run unless an agent is known to have edited one of the files."""
    paths = list(dict.fromkeys(hunk.path for hunk in hunks))
    queries = [KeyQuery(edit_key(path), limit=1) for path in paths]
    edits = [source.lookup(queries) for source in case.source.with_local]
    edited = [path for path, *references in zip(paths, *edits, strict=True) if any(references)]
    if not edited:
        return []
    repository = Repository.holding(commit, case.source.store)
    history = GitHistory(repository.root if repository else project_root(), _GIT_TIMEOUT)
    best_by_run: dict[str, EditMatch] = {}
    with suppress(CrumbsError):
        changes = [history.change(commit, path) for path in edited]
        for authored in Authors(case.source, history, search=False).of_changes(changes):
            if any(_overlaps(history, commit, authored, hunk) for hunk in hunks if hunk.path == authored.path):
                best_by_run.setdefault(authored.run_id, authored.match)
    return [_author(match) for match in list(best_by_run.values())[:_MAX_AUTHORS]]


def _overlaps(history: GitHistory, commit: str, authored: AuthoredLines, hunk: Hunk) -> bool:
    """Lines are compared by content, since the working tree may have moved on. A masked line is found by number."""
    if not authored.lines:
        return bool(hunk.removed) and not any(map(distinctive_length, hunk.added))
    keys, added = history.text(commit, hunk.path).keys, set(map(line_key, hunk.added))
    return any(keys[line] in added or (commit and line + 1 == hunk.line) for line in authored.lines)


def _author(match: EditMatch) -> CommitAuthor:
    bundle, context = match.edit.run.bundle, edit_context(match.edit)
    prompt = context.earlier_prompt or context.prompt
    text = prompt.text if prompt else None
    return CommitAuthor(bundle.id, bundle.overview.agent, match.edit.event, match.confidence, match.is_guess, text)
