"""The edits behind a line, or behind a commit."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crumbs_mcp._coding_agents.blame.edits import Edit, Edits
from crumbs_mcp._coding_agents.blame.history import Change, History, Origin
from crumbs_mcp._coding_agents.blame.matching import Match, Matching
from crumbs_mcp._source import Source

_MOST_SEARCHES = 50


class Share(NamedTuple):
    """The lines of a file, from 0, that one edit accounts for. It has none if the edit only removed some."""

    match: Match
    path: str
    lines: list[int]


class Authors:
    """Only with `search` may it wait for the index of words."""

    def __init__(self, source: Source, history: History, *, search: bool = True) -> None:
        self.history, self.edits = history, Edits(source, history)
        self._searches = _MOST_SEARCHES * search

    def of_line(self, origin: Origin) -> list[Match]:
        """The best first."""
        matching = self._matching(origin.change, origin.paths)
        return next(filter(None, map(matching.of_line, origin.lines)), None) or matching.unseen()

    def of_changes(self, changes: Iterable[Change]) -> list[Share]:
        """Each line goes to its best match. The run with the most lines comes first."""
        shares = [share for change in changes for share in self._shares(change)]
        lines: Counter[str] = Counter()
        for share in shares:
            lines[share.match.edit.run.bundle.id] += 0 if share.match.unseen else len(share.lines)

        def rank(share: Share) -> tuple[int, str, float, int]:
            run = share.match.edit.run.bundle.id
            return -lines[run], run, -share.match.confidence, -len(share.lines)

        return sorted(shares, key=rank)

    def added(self, change: Change) -> list[int]:
        """The lines that are new in a change, less boilerplate and what it only moved or formatted."""
        new = change.new.telling(line for line in range(len(change.new.lines)) if line not in change.carried)
        return [line for line in new if not self.history.moved_from(change, line)]

    def _shares(self, change: Change) -> Iterator[Share]:
        matching = self._matching(change, [change.path, change.old_path])
        by_edit: dict[tuple[Edit, bool], dict[int, Match]] = defaultdict(dict)
        unseen = matching.unseen()
        for line in self.added(change):
            for match in (matching.of_line(line) or unseen)[:1]:
                by_edit[match.edit, match.unseen][line] = match
        for matches in by_edit.values():
            yield Share(max(matches.values(), key=lambda match: match.confidence), change.path, list(matches))
        yield from (Share(match, change.path, []) for match in matching.removals())

    def _matching(self, change: Change, paths: list[str]) -> Matching:
        edits = self.edits.of(change, paths)
        if self._searches and not change.old.lines and not any(edit.event.data.get("whole_file") for edit in edits):
            self._searches -= 1
            edits = sorted({*edits, *self.edits.under_lost_names(change)}, key=lambda edit: edit.order)
        return Matching(self.history, change, edits)
