"""Finds the edits behind a line, or behind a commit."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crumbs_mcp._coding_agents.blame.confidence import EditMatch
from crumbs_mcp._coding_agents.blame.history import FileChange, GitHistory, LineOrigin
from crumbs_mcp._coding_agents.blame.matching import EditMatcher
from crumbs_mcp._coding_agents.blame.recorded_edits import EditFinder, RecordedEdit
from crumbs_mcp._source import Source

_MAX_SEARCHES = 50


class AuthoredLines(NamedTuple):
    """The lines of a file, from 0, that one edit accounts for. There are none if the edit only removed some."""

    match: EditMatch
    path: str
    lines: list[int]

    @property
    def run_id(self) -> str:
        return self.match.edit.run.bundle.id


class Authors:
    def __init__(self, source: Source, history: GitHistory, *, search: bool = True) -> None:
        """With `search`, new files are also looked for by content, which may have to wait for the full-text index."""
        self.history = history
        self.edits = EditFinder(source, history)
        self._searches_left = _MAX_SEARCHES if search else 0

    def of_line(self, origin: LineOrigin) -> list[EditMatch]:
        """Return a match for each run that wrote a line, the best first."""
        matcher = self._matcher(origin.change, origin.paths)
        for line in origin.lines:
            if matches := matcher.of_line(line):
                return matches
        return matcher.guesses()

    def of_changes(self, changes: Sequence[FileChange]) -> list[AuthoredLines]:
        """Give each new line to its best match. The run with the most lines comes first."""
        self.edits.prefetch(path for change in changes for path in (change.path, change.old_path))
        found = [authored for change in changes for authored in self._of_change(change)]
        lines_by_run: Counter[str] = Counter()
        for authored in found:
            if not authored.match.is_guess:
                lines_by_run[authored.run_id] += len(authored.lines)

        def rank(authored: AuthoredLines) -> tuple[int, str, float, int]:
            return -lines_by_run[authored.run_id], authored.run_id, -authored.match.confidence, -len(authored.lines)

        return sorted(found, key=rank)

    def _of_change(self, change: FileChange) -> Iterator[AuthoredLines]:
        matcher = self._matcher(change, [change.path, change.old_path])
        guesses = matcher.guesses()
        by_edit: dict[tuple[RecordedEdit, bool], dict[int, EditMatch]] = defaultdict(dict)
        for line in self.history.new_lines(change):
            if matches := matcher.of_line(line) or guesses:
                best = matches[0]
                by_edit[best.edit, best.is_guess][line] = best
        for by_line in by_edit.values():
            yield AuthoredLines(max(by_line.values(), key=lambda match: match.confidence), change.path, list(by_line))
        for match in matcher.removals():
            yield AuthoredLines(match, change.path, [])

    def _matcher(self, change: FileChange, paths: list[str]) -> EditMatcher:
        edits = self.edits.by_path(change, paths)
        unexplained_new_file = not change.old.lines and not any(edit.event.whole_file for edit in edits)
        if unexplained_new_file and self._searches_left:
            self._searches_left -= 1
            edits = sorted({*edits, *self.edits.by_content(change)}, key=lambda edit: edit.order)
        return EditMatcher(self.history, change, edits)
