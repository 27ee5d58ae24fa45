"""Finds, by content, which of the lines that a change added each edit can have written."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from crumbs_mcp._coding_agents.blame.edit_lines import EditLines
from crumbs_mcp._coding_agents.blame.history import WORKING_TREE, FileChange, GitHistory
from crumbs_mcp._coding_agents.blame.source_text import SourceText, distinctive_length, rewrapped_lines
from crumbs_mcp._coding_agents.blame.timing import is_late

MIN_IDENTIFYING_LENGTH = 20
"""So many distinctive characters must agree before an edit from an unknown folder counts as one of this file."""
_EDIT_NEIGHBOURS = 3
_FILE_NEIGHBOURS = 8
_MAX_PLACES = 100


@dataclass(frozen=True)
class Placement:
    """An edit's line `number` is a line of the change."""

    lines: EditLines
    number: int
    context_score: int

    @property
    def key(self) -> str:
        return self.lines.after.keys[self.number]


class LinePlacer:
    def __init__(self, history: GitHistory, change: FileChange, edits: list[EditLines]) -> None:
        self._history = history
        self._change = change
        self._edits = edits
        self._all_written = {key for lines in edits for key in lines.written}
        self._all_removed = {key for lines in edits for key in lines.removed}

    def placements(self) -> dict[int, list[Placement]]:
        """Return them by the number of the line in the changed file."""
        found = defaultdict(list)
        for lines in self._edits_of_this_file():
            for line, placement in (*self._place_exact(lines), *self._place_rewrapped(lines)):
                if placement.context_score or self._needs_no_context(placement):
                    found[line].append(placement)
        return found

    def shares_removal(self, lines: EditLines) -> bool:
        """Whether an edit removed a line that the change removed."""
        return not lines.removed.isdisjoint(self._change.removed)

    def is_anchored(self, lines: EditLines) -> bool:
        """Whether what an edit removed ties it to this file: the change removed it too, or another edit wrote it."""
        return self.shares_removal(lines) or not lines.removed.isdisjoint(self._all_written)

    def _edits_of_this_file(self) -> list[EditLines]:
        """Return the edits that fit the file, and those that replace what one of these wrote."""
        found: list[EditLines] = []
        more = list(filter(self._fits_file, self._edits))
        while more:
            found += more
            written = {key for lines in more for key in lines.written}
            more = [lines for lines in self._edits if lines not in found and lines.removed & written]
        return found

    def _fits_file(self, lines: EditLines) -> bool:
        """Rule out an edit of another project's file of the same name, and a later edit that repeats older lines."""
        change, after = self._change, lines.after
        rewritten = self._all_removed - change.new.by_key.keys()
        lasting = [number for number in after.distinctive() if after.keys[number] not in rewritten]
        missing = [n for n in lasting if not change.new.contains(after, n) and not change.old.contains(after, n)]
        shares_removal = self.shares_removal(lines)
        if not shares_removal and self._came_later(lines, missing):
            return False
        if lines.edit.in_this_repository:
            return True
        present = set(lasting).difference(missing)
        if shares_removal:
            return len(present) >= len(missing)
        present_length = sum(distinctive_length(after.lines[number]) for number in present)
        return len(present) > len(missing) and present_length >= MIN_IDENTIFYING_LENGTH

    def _came_later(self, lines: EditLines, missing: list[int]) -> bool:
        """Whether an edit's time and its lines that the change lacks show that it followed the change."""
        if is_late(lines.edit, self._change.commit):
            return bool(missing or (lines.overwrote and self._change.old.lines))
        if lines.edit.event.timed:
            return False
        current = self._history.text(WORKING_TREE, self._change.path)
        return any(lines.after.keys[number] in current.by_key for number in missing)

    def _place_exact(self, lines: EditLines) -> Iterator[tuple[int, Placement]]:
        """A line that the file has more than once belongs where its neighbours are."""
        file, kept = self._change.new, self._change.kept
        for number in lines.written_numbers:
            places = file.by_key.get(lines.after.keys[number], [])[:_MAX_PLACES]
            scores = {line: _context_score(lines.after, number, file, line) for line in places}
            best_score = max(scores.values(), default=0)
            best = [line for line in places if scores[line] == best_score and line not in kept]
            if len(best) > 1 and (start_line := lines.edit.event.start_line):
                best = [min(best, key=lambda line: abs(line + 1 - start_line - number))]
            if len(best) <= 1 or len(best) <= self._times_written(lines, number):
                for line in best:
                    yield line, Placement(lines, number, best_score)

    def _place_rewrapped(self, lines: EditLines) -> Iterator[tuple[int, Placement]]:
        file, after = self._change.new, lines.after
        unplaced = {number for number, key in enumerate(after.keys) if key not in file.by_key}
        added = [
            line for line, key in enumerate(file.keys) if line not in self._change.kept and key not in after.by_key
        ]
        written = set(lines.written_numbers)
        for line, numbers in rewrapped_lines(after, unplaced, file, added).items():
            if own := [number for number in numbers if number in written]:
                yield line, Placement(lines, own[0], _context_score(after, own[0], file, line))

    def _times_written(self, lines: EditLines, number: int) -> int:
        """Count how often an edit's run wrote a line. A replacement within lines may have been made everywhere."""
        if lines.edit.event.fragment and self.shares_removal(lines):
            return _MAX_PLACES
        key = lines.after.keys[number]
        same_run = [other for other in self._edits if other.edit.run is lines.edit.run]
        return sum(other.after.keys[each] == key for other in same_run for each in other.written_numbers)

    def _needs_no_context(self, placement: Placement) -> bool:
        """Whether a line is the edit's although none of its neighbours is in the file."""
        if self.is_anchored(placement.lines):
            return True
        after = placement.lines.after
        neighbours = {after.keys[number] for number in after.distinctive()} - {placement.key}
        return neighbours <= self._all_removed


def _context_score(edit: SourceText, number: int, file: SourceText, line: int) -> int:
    """Score how well the lines around one in an edit agree with those around one in a file.

    A neighbour scores for being near in the file, and more for being at the same distance, the nearest the most.
    """
    score = 0
    for step in (-1, 1):
        in_file = _neighbours(file, line, step, _FILE_NEIGHBOURS)
        first, last = sorted((line, in_file[-1] if in_file else line))
        nearby_text = file.joined[file.offsets[first] : file.offsets[last + 1]]
        for distance, neighbour in enumerate(_neighbours(edit, number, step, _EDIT_NEIGHBOURS)):
            if edit.unwrapped[neighbour] in nearby_text:
                score += 1
            if distance < len(in_file) and file.keys[in_file[distance]] == edit.keys[neighbour]:
                score += _EDIT_NEIGHBOURS - distance
    return score


def _neighbours(text: SourceText, number: int, step: int, count: int) -> list[int]:
    """Return the nearest distinctive lines above or below one."""
    numbers = range(number + step, len(text.lines) if step > 0 else -1, step)
    return list(islice((each for each in numbers if distinctive_length(text.lines[each])), count))
