"""Which edits account for the lines that a change added. In doubt, none does."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from crumbs_mcp._coding_agents.blame.edits import Edit, Run
from crumbs_mcp._coding_agents.blame.history import WORKING_TREE, Change, History
from crumbs_mcp._coding_agents.blame.text import MASK, Text, rewrapped, substance
from crumbs_mcp._coding_agents.blame.writings import Writing, writings

_ZONES = 15 * 3600  # how far a clock in the wrong zone can be off
_SKEW = 120
_NEIGHBOURS, _WINDOW = 3, 8
_DISTINCT = 20
_MOST_PLACES = 100
_CERTAIN, _LEAST, _RUNNER_UP = 0.95, 0.3, 0.4
_DOUBTS = {
    "its outcome is not recorded": 0.2,
    "no line around it confirms the place": 0.2,
    "it is dated after the commit, as by a clock in another zone": 0.2,
    "another run wrote the same, and only their times tell them apart": 0.2,
    "it overwrote the file, whose earlier text is not recorded": 0.15,
    "part of the line is masked": 0.15,
    "it was made in a folder of another name": 0.1,
    "another command ran in the checkout at the same time": 0.2,
    "the git history is cut, so only the transcript speaks for it": 0.2,
    "the transcript shows that it changed the file, but not these lines": 0.65,
}
_UNKNOWN, _ALONE, _LATE, _TIED, _BLIND, _MASKED, _ELSEWHERE, _SHARED, _CUT, _UNSEEN = _DOUBTS


@dataclass(frozen=True)
class Match:
    edit: Edit
    recorded: str
    """What the edit has of the line."""
    doubts: tuple[str, ...]
    outranked: bool = False

    @property
    def unseen(self) -> bool:
        """Whether the edit only may have written the line, because its text is not in the transcript."""
        return _UNSEEN in self.doubts

    @property
    def reservations(self) -> list[str]:
        return [*["it wrote the same, but the match before it fits better"] * self.outranked, *self.doubts]

    @property
    def confidence(self) -> float:
        score = max(_LEAST, _CERTAIN - sum(_DOUBTS[doubt] for doubt in self.doubts))
        return round(_LEAST if self.outranked and score < 0.55 else _RUNNER_UP if self.outranked else score, 2)


@dataclass(frozen=True)
class _Claim:
    """A writing has a line of the change as its own line `number`, with so many of its neighbours."""

    writing: Writing
    number: int
    context: int


class Matching:
    def __init__(self, history: History, change: Change, edits: list[Edit]) -> None:
        self._history, self._change = history, change
        self._writings = writings([edit for edit in edits if self._in_time(edit)], change)
        self._claims: dict[int, list[_Claim]] = defaultdict(list)
        for writing in self._credible():
            for line, claim in self._placed(writing):
                self._claims[line].append(claim)
        runs = ({claim.writing.edit.run for claim in claims} for claims in self._claims.values())
        self._shipped = Counter(run for each in runs for run in each)

    def of_line(self, line: int) -> list[Match]:
        """The best first, and one for each run."""
        claims = [claim for claim in self._claims.get(line, ()) if not self._spent(claim)]
        if not any(not self._taken_back(claim) for claim in claims):
            return []
        claims.sort(key=lambda claim: (self._evidence(claim), claim.writing.edit.order), reverse=True)
        best: dict[Run, _Claim] = {}
        for claim in claims:
            best.setdefault(claim.writing.edit.run, claim)
        first, *others = best.values()
        tied = any(self._evidence(other) == self._evidence(first) for other in others)
        return [self._match(first, tied=tied), *(self._match(other, outranked=True) for other in others)]

    def unseen(self) -> list[Match]:
        """The edits since the file's previous commit whose text is not recorded: the last of each run, newest first."""
        found: dict[Run, Match] = {}
        for writing in reversed(self._writings):
            edit = writing.edit
            if not (edit.event.data.get("partial") and edit.kin) or self._change.commit.cut or self._late(edit):
                continue
            if edit.order[0] > self._since() and not edit.run.trail.changes[edit.event].dropped_by:
                found.setdefault(edit.run, Match(edit, "", (_UNSEEN, *self._doubts(writing))))
        return list(found.values())

    def removals(self) -> Iterator[Match]:
        """The edits that wrote nothing, and removed lines that the change removes."""
        unclaimed = set(self._change.removed)
        for writing in reversed(self._writings):
            edit, deleted = writing.edit, writing.edit.event.text("change") == "delete"
            removed = self._change.removed if deleted and not self._change.new.lines else writing.removed
            recent = edit.order[0] > self._since() - _ZONES or not edit.event.timed or not deleted
            distinct = edit.kin or (not deleted and sum(map(len, removed)) >= _DISTINCT)
            if removed and not writing.wrote and removed <= unclaimed and distinct and recent:
                unclaimed -= removed
                yield Match(edit, "", self._doubts(writing))

    def _since(self) -> float:
        earlier = self._history.earlier(self._change)
        return earlier[0].time if earlier else 0

    def _in_time(self, edit: Edit) -> bool:
        """Git's order counts before any clock."""
        commit, base = self._change.commit, edit.run.base
        if commit.id and base and self._history.includes(base.id, commit.id):
            return False
        return not edit.event.timed or edit.event.ts <= commit.time + _ZONES or edit.run.made(commit)

    def _late(self, edit: Edit) -> bool:
        commit = self._change.commit
        return edit.event.timed and edit.event.ts > commit.time + _SKEW and not edit.run.made(commit)

    def _applies(self, writing: Writing) -> bool:
        """Whether it removed what the change removed."""
        return not writing.removed.isdisjoint(self._change.removed)

    def _credible(self) -> list[Writing]:
        """The writings that fit the file, and those that replace what one of these wrote."""
        found: list[Writing] = []
        more = list(filter(self._of_this_file, self._writings))
        while more:
            found += more
            written = set[str]().union(*(writing.written for writing in more))
            more = [each for each in self._writings if each not in found and each.removed & written]
        return found

    def _of_this_file(self, writing: Writing) -> bool:
        """Not of another project's file of that name, nor a later copy of what was already there."""
        change, edit, after = self._change, writing.edit, writing.after
        rewritten = self._removed - change.new.places.keys()
        lasting = [number for number in after.telling() if after.keys[number] not in rewritten]
        missing = [n for n in lasting if not (change.new.holds(after, n) or change.old.holds(after, n))]
        if not self._applies(writing) and (self._late(edit) or not edit.event.timed):
            now = self._history.text(WORKING_TREE, change.path)
            if any(after.keys[number] in now.places for number in missing):
                return False
            if self._late(edit) and (missing or (writing.blind and change.old.lines)):
                return False
        if edit.kin:
            return True
        shared = sum(substance(after.lines[number]) for number in set(lasting).difference(missing))
        return len(missing) * 2 < len(lasting) + self._applies(writing) and (
            self._applies(writing) or shared >= _DISTINCT
        )

    def _placed(self, writing: Writing) -> Iterator[tuple[int, _Claim]]:
        """A line that the file has more than once belongs where its neighbours are."""
        new, old_lines, after = self._change.new, self._change.carried, writing.after
        for number in writing.wrote:
            places = new.places.get(after.keys[number], [])[:_MOST_PLACES]
            ranks = {line: (_context(after, number, new, line), line not in old_lines) for line in places}
            context, added = max(ranks.values(), default=(0, False))
            best = [line for line in places if added and ranks[line] == (context, added)]
            if best[1:] and (start := writing.edit.event.number("start_line")):
                best = [min(best, key=lambda line: abs(line + 1 - start - number))]
            if best[1:] and len(best) > self._times_written(writing, number):
                continue
            if best and (context or self._stands_alone(writing, number)):
                yield from ((line, _Claim(writing, number, context)) for line in best)
        unplaced = {number for number, line in enumerate(after.keys) if line not in new.places}
        added_lines = [line for line, each in enumerate(new.keys) if line not in old_lines and each not in after.places]
        wrote = set(writing.wrote)
        for line, numbers in rewrapped(after, unplaced, new, added_lines).items():
            if own := [number for number in numbers if number in wrote]:
                context = _context(after, own[0], new, line)
                if context or self._stands_alone(writing, own[0]):
                    yield line, _Claim(writing, own[0], context)

    def _times_written(self, writing: Writing, number: int) -> int:
        line, run = writing.after.keys[number], writing.edit.run
        everywhere = writing.edit.event.data.get("fragment") and self._applies(writing)
        own = [each for each in self._writings if each.edit.run is run]
        return _MOST_PLACES if everywhere else sum(each.after.keys[n] == line for each in own for n in each.wrote)

    def _stands_alone(self, writing: Writing, number: int) -> bool:
        """Whether a line is the edit's although none of its neighbours is there."""
        if self._applies(writing) or writing.removed & self._written:
            return True
        neighbours = {writing.after.keys[n] for n in writing.after.telling()} - {writing.after.keys[number]}
        return not neighbours - self._removed

    @cached_property
    def _written(self) -> set[str]:
        return set[str]().union(*(writing.written for writing in self._writings))

    @cached_property
    def _removed(self) -> set[str]:
        return set[str]().union(*(writing.removed for writing in self._writings))

    def _spent(self, claim: _Claim) -> bool:
        """Whether the edit went into an earlier commit, so that this line is someone's repeat of it."""
        writing, edit = claim.writing, claim.writing.edit
        line = writing.after.keys[claim.number]
        earlier = [
            commit
            for commit in self._history.earlier(self._change)
            if line in commit.added
            and (not self._applies(writing) or writing.removed & commit.removed)
            and not (edit.run.base and self._history.includes(edit.run.base.id, commit.commit))
            and not (edit.event.timed and edit.event.ts > commit.time + _SKEW)
        ]
        if not earlier or edit.run.made(self._change.commit):
            return False
        authors = [each for each in self._writings if line in each.written]
        return authors.index(writing) < len(earlier)

    def _removers(self, claim: _Claim) -> list[Writing]:
        """The edits of the same copy of the file that removed the line again."""
        line, path = claim.writing.after.keys[claim.number], claim.writing.edit.event.text("path")
        if len(self._history.text(WORKING_TREE, self._change.path).places.get(line, ())) != 1:
            return []  # the removal came after the commit, or was of another such line
        same = [each for each in self._writings if each.edit.event.text("path") == path]
        return [each for each in same if line in each.removed and not self._late(each.edit)]

    def _taken_back(self, claim: _Claim) -> bool:
        """Whether its run discarded it, or it was removed as often as it was written."""
        edit, line = claim.writing.edit, claim.writing.after.keys[claim.number]
        authors = [each.edit for each in self._writings if line in each.written]
        removers = [each.edit for each in self._removers(claim)]
        own_writes, own_removals = (sum(each.run is edit.run for each in edits) for edits in (authors, removers))
        outnumbered = own_writes <= own_removals or len(authors) <= len(removers)
        removed = outnumbered and any(remover.order > edit.order for remover in removers)
        gone = removed or edit.run.trail.changes[edit.event].dropped_by is not None
        return gone and not edit.run.made(self._change.commit)

    def _evidence(self, claim: _Claim) -> tuple[int, ...]:
        """What tells runs that wrote the same line apart, the surest first."""
        writing, edit, commit = claim.writing, claim.writing.edit, self._change.commit
        rivals = [each for each in self._writings if writing.after.keys[claim.number] in each.written]
        # One edit removed the line, and a rival replaced what that left: the content gives their order.
        redone = any(
            remover.written & rival.removed and not remover.written & writing.removed
            for remover in self._removers(claim)
            for rival in rivals
        )
        return (
            not self._taken_back(claim),
            not redone,
            not edit.event.data.get("shared"),
            not (
                writing.blind
                and any(rival.edit.order < edit.order and self._same_copy(rival, edit) for rival in rivals)
            ),
            edit.run.made(commit) if commit.id else edit.here,
            not self._late(edit),
            edit.kin,
            self._shipped[edit.run],
            self._applies(writing),
        )

    def _same_copy(self, rival: Writing, edit: Edit) -> bool:
        return rival.edit.event.text("path") == edit.event.text("path")

    def _match(self, claim: _Claim, *, tied: bool = False, outranked: bool = False) -> Match:
        writing, recorded = claim.writing, claim.writing.recorded[claim.number]
        whole_file = writing.after.stream == self._change.new.stream
        alone = not (claim.context or self._applies(writing) or writing.removed & self._written or whole_file)
        more = {_ALONE: alone, _TIED: tied, _MASKED: MASK.search(recorded)}
        return Match(writing.edit, recorded, (*self._doubts(writing), *filter(more.get, more)), outranked)

    def _doubts(self, writing: Writing) -> tuple[str, ...]:
        doubts = {
            _UNKNOWN: writing.edit.event.status == "unknown",
            _LATE: self._late(writing.edit),
            _BLIND: writing.blind and bool(self._change.old.lines),
            _ELSEWHERE: not writing.edit.kin,
            _SHARED: bool(writing.edit.event.data.get("shared")),
            _CUT: self._change.commit.cut,
        }
        return tuple(filter(doubts.get, doubts))


def _context(edit: Text, number: int, file: Text, line: int) -> int:
    """How well the lines around one in an edit agree with those around one in a file. The nearest count the most."""
    score = 0
    for step, edit_end, file_end in ((-1, -1, -1), (1, len(edit.lines), len(file.lines))):
        ours = islice((n for n in range(number + step, edit_end, step) if substance(edit.lines[n])), _NEIGHBOURS)
        theirs = list(islice((n for n in range(line + step, file_end, step) if substance(file.lines[n])), _WINDOW))
        ends = [line, *theirs[-1:]]
        window = file.stream[file.offsets[min(ends)] : file.offsets[max(ends) + 1]]
        for place, neighbour in enumerate(ours):
            beside = place < len(theirs) and file.keys[theirs[place]] == edit.keys[neighbour]
            score += (edit.bare[neighbour] in window) + beside * (_NEIGHBOURS - place)
    return score
