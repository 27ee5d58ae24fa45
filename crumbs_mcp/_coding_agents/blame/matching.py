"""Decides which edits account for the lines that a change added or removed. In doubt, none does."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from crumbs_mcp._coding_agents.blame.confidence import Doubt, EditMatch
from crumbs_mcp._coding_agents.blame.edit_lines import EditLines, lines_of_edits
from crumbs_mcp._coding_agents.blame.history import WORKING_TREE, FileChange, GitHistory
from crumbs_mcp._coding_agents.blame.placement import MIN_IDENTIFYING_LENGTH, LinePlacer, Placement
from crumbs_mcp._coding_agents.blame.recorded_edits import AuthorRun, RecordedEdit
from crumbs_mcp._coding_agents.blame.source_text import MASK
from crumbs_mcp._coding_agents.blame.timing import (
    MAX_TIME_ZONE_ERROR,
    began_after,
    can_precede,
    is_dated_after,
    is_late,
)


class _Evidence(NamedTuple):
    """What decides between runs that wrote the same line, the weightiest first. More is better."""

    lasted: bool
    not_redone: bool
    ran_alone: bool
    not_a_copy: bool
    made_the_change: bool
    in_time: bool
    in_this_repository: bool
    lines_of_run: int
    shares_removal: bool


class EditMatcher:
    """Matches the recorded edits of one file with one change to it."""

    def __init__(self, history: GitHistory, change: FileChange, edits: list[RecordedEdit]) -> None:
        self._history = history
        self._change = change
        self._edits = lines_of_edits([edit for edit in edits if can_precede(edit, change.commit, history)], change)
        self._placer = LinePlacer(history, change, self._edits)
        self._placements = self._placer.placements()
        self._lines_by_run: Counter[AuthorRun] = Counter()
        for placements in self._placements.values():
            self._lines_by_run.update({placement.lines.edit.run for placement in placements})

    def of_line(self, line: int) -> list[EditMatch]:
        """Return one match for each run that wrote a line, the best first."""
        placements = [each for each in self._placements.get(line, ()) if not self._committed_earlier(each)]
        if all(map(self._taken_back, placements)):
            return []
        placements.sort(key=lambda placement: (self._evidence(placement), placement.lines.edit.order), reverse=True)
        best_by_run: dict[AuthorRun, Placement] = {}
        for placement in placements:
            best_by_run.setdefault(placement.lines.edit.run, placement)
        best, *others = best_by_run.values()
        tied = any(self._evidence(other) == self._evidence(best) for other in others)
        return [self._match(best, tied=tied), *(self._match(other, outranked=True) for other in others)]

    def guesses(self) -> list[EditMatch]:
        """Return each run's last edit since the file's previous commit whose lines are not recorded, newest first."""
        if self._change.commit.history_is_cut:
            return []
        found: dict[AuthorRun, EditMatch] = {}
        for lines in reversed(self._edits):
            edit = lines.edit
            if not edit.event.partial or not edit.in_this_repository or is_late(edit, self._change.commit):
                continue
            if edit.time > self._previous_commit_time() and not edit.discarded:
                found.setdefault(edit.run, EditMatch(edit, "", (Doubt.LINES_UNRECORDED, *self._doubts(lines))))
        return list(found.values())

    def removals(self) -> Iterator[EditMatch]:
        """Yield the edits that wrote nothing, and removed lines that the change removes."""
        unclaimed = set(self._change.removed)
        for lines in reversed(self._edits):
            edit, removed = lines.edit, lines.removed
            if edit.event.change == "delete":
                if not self._change.new.lines:
                    removed = self._change.removed
                is_recent = edit.time > self._previous_commit_time() - MAX_TIME_ZONE_ERROR or not edit.event.timed
                is_credible = edit.in_this_repository and is_recent
            else:
                is_credible = edit.in_this_repository or sum(map(len, removed)) >= MIN_IDENTIFYING_LENGTH
            if is_credible and removed and removed <= unclaimed and not lines.written:
                unclaimed -= removed
                yield EditMatch(edit, "", self._doubts(lines))

    def _previous_commit_time(self) -> float:
        past = self._history.past_changes(self._change)
        return past[0].time if past else 0

    def _writers(self, placement: Placement) -> list[EditLines]:
        """Return all edits that wrote the same line, the oldest first."""
        return [lines for lines in self._edits if placement.key in lines.written]

    def _removers(self, placement: Placement) -> list[EditLines]:
        """Return the edits of the same copy of the file that removed the line again."""
        if len(self._history.text(WORKING_TREE, self._change.path).by_key.get(placement.key, ())) != 1:
            return []  # the removal came after the commit, or was of another such line
        same_copy = [lines for lines in self._edits if lines.edit.event.path == placement.lines.edit.event.path]
        removers = [lines for lines in same_copy if placement.key in lines.removed]
        return [lines for lines in removers if not is_late(lines.edit, self._change.commit)]

    def _committed_earlier(self, placement: Placement) -> bool:
        """Whether the edit went into an earlier commit, so that this line is someone's repeat of it."""
        lines, edit = placement.lines, placement.lines.edit
        commits = [
            past
            for past in self._history.past_changes(self._change)
            if placement.key in past.added
            and (not self._placer.shares_removal(lines) or lines.removed & past.removed)
            and not began_after(edit, past.commit, self._history)
            and not is_dated_after(edit, past.time)
        ]
        if not commits or edit.run.made(self._change.commit):
            return False
        return self._writers(placement).index(lines) < len(commits)  # each commit accounts for one writer

    def _taken_back(self, placement: Placement) -> bool:
        """Whether the edit's run discarded it, or the line was removed as often as it was written."""
        edit = placement.lines.edit
        writers = [lines.edit.run for lines in self._writers(placement)]
        removers = [lines.edit for lines in self._removers(placement)]
        own_removals = sum(remover.run is edit.run for remover in removers)
        cancelled_out = writers.count(edit.run) <= own_removals or len(writers) <= len(removers)
        removed = cancelled_out and any(remover.order > edit.order for remover in removers)
        return (removed or edit.discarded) and not edit.run.made(self._change.commit)

    def _evidence(self, placement: Placement) -> _Evidence:
        lines, edit, commit = placement.lines, placement.lines.edit, self._change.commit
        writers = self._writers(placement)
        # One edit replaced the line, and another writer replaced that in turn: the content gives their order.
        redone = any(
            remover.written & writer.removed and not remover.written & lines.removed
            for remover in self._removers(placement)
            for writer in writers
        )
        was_there = any(each.edit.order < edit.order and each.edit.event.path == edit.event.path for each in writers)
        return _Evidence(
            lasted=not self._taken_back(placement),
            not_redone=not redone,
            ran_alone=not edit.event.shared,
            not_a_copy=not (lines.overwrote and was_there),
            made_the_change=edit.run.made(commit) if commit.id else edit.in_this_checkout,
            in_time=not is_late(edit, commit),
            in_this_repository=edit.in_this_repository,
            lines_of_run=self._lines_by_run[edit.run],
            shares_removal=self._placer.shares_removal(lines),
        )

    def _match(self, placement: Placement, *, tied: bool = False, outranked: bool = False) -> EditMatch:
        lines, recorded = placement.lines, placement.lines.recorded[placement.number]
        is_whole_file = lines.after.joined == self._change.new.joined
        doubts = {
            Doubt.NO_CONTEXT: not (placement.context_score or self._placer.is_anchored(lines) or is_whole_file),
            Doubt.TIED: tied,
            Doubt.MASKED: MASK.search(recorded),
        }
        return EditMatch(lines.edit, recorded, (*self._doubts(lines), *filter(doubts.get, doubts)), outranked)

    def _doubts(self, lines: EditLines) -> tuple[Doubt, ...]:
        """Return the doubts that hold for every line of an edit."""
        doubts = {
            Doubt.OUTCOME_UNKNOWN: lines.edit.event.status == "unknown",
            Doubt.AFTER_COMMIT: is_late(lines.edit, self._change.commit),
            Doubt.OVERWROTE: lines.overwrote and self._change.old.lines,
            Doubt.OTHER_FOLDER: not lines.edit.in_this_repository,
            Doubt.CONCURRENT_COMMAND: lines.edit.event.shared,
            Doubt.HISTORY_CUT: self._change.commit.history_is_cut,
        }
        return tuple(filter(doubts.get, doubts))
