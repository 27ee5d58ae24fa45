"""Finds what is left of each edit at the end of a run, by following the lines that it added and removed.

A transcript does not hold the files, so lines are told apart by their text. Changes that another program made, such as
a formatter, are not seen.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import FileEdit


class Fate(StrEnum):
    KEPT = "kept"
    PARTLY_KEPT = "partly kept"
    REPLACED = "replaced"
    """A later edit put other lines in its place."""
    UNDONE = "undone"
    UNDOING = "undoing"
    """The edit did nothing but take earlier ones back."""


def overall_fate(fates: Iterable[Fate]) -> Fate:
    """Sum up the fates of several edits."""
    own = set(fates) - {Fate.UNDOING}
    if len(own) == 1:
        return own.pop()
    if own & {Fate.KEPT, Fate.PARTLY_KEPT}:
        return Fate.PARTLY_KEPT
    return Fate.REPLACED if own else Fate.UNDONE


@dataclass(eq=False)
class TrackedEdit:
    """One edit. Its own lines are those that it added or removed without taking an earlier edit back."""

    event: FileEdit
    own_lines: int = 0
    additions_in_effect: int = 0
    removals_in_effect: int = 0
    reverts_others: bool = False
    reverted_by: "TrackedEdit | None" = None
    """The last edit that took one of its lines back."""
    discarded_by: Event | None = None
    """The command or deletion that discarded it whole."""

    @property
    def fate(self) -> Fate:
        if self.discarded_by:
            return Fate.UNDONE
        if not self.own_lines:
            return Fate.UNDOING if self.reverts_others else Fate.KEPT
        if self.additions_in_effect + self.removals_in_effect == self.own_lines:
            return Fate.KEPT
        if self.additions_in_effect:
            return Fate.PARTLY_KEPT
        later = self.reverted_by
        if self.removals_in_effect or (later and later.own_lines and later.fate != Fate.UNDONE):
            return Fate.REPLACED
        return Fate.UNDONE

    @property
    def ended_by(self) -> Event | None:
        return self.discarded_by or (self.reverted_by.event if self.reverted_by else None)


@dataclass(eq=False)
class TrackedFile:
    """The edits of one file, and their net effect."""

    path: str
    edits: list[TrackedEdit] = field(default_factory=list)
    created: bool = False
    deleted: bool = False
    overwritten: bool = False
    """It was written whole, and what it held before is not known."""
    moved_from: str | None = None
    _committed_edits: int = 0
    # For the text of a line, the edit behind each addition or removal that is in effect.
    _added: dict[str, list[TrackedEdit]] = field(default_factory=lambda: defaultdict(list))
    _removed: dict[str, list[TrackedEdit]] = field(default_factory=lambda: defaultdict(list))

    @property
    def added(self) -> list[str]:
        return [line for line, edits in self._added.items() for _ in edits]

    @property
    def removed(self) -> list[str]:
        return [line for line, edits in self._removed.items() for _ in edits]

    @property
    def partial(self) -> bool:
        """Whether lines of a lasting edit are missing from the transcript, so that they cannot be counted."""
        return any(edit.event.partial and not edit.discarded_by for edit in self.edits)

    @property
    def unchanged(self) -> bool:
        """Whether the file ends as it began."""
        if self.created or self.deleted:
            return self.created and self.deleted
        differs = self.added or self.removed or self.moved_from or self.partial
        return not differs and all(edit.fate != Fate.KEPT for edit in self.edits)

    def apply(self, event: FileEdit) -> TrackedEdit:
        edit = TrackedEdit(event)
        if event.change == "create" and not self.edits:
            self.created = True
        if event.change == "delete":
            edit.reverts_others = self.created and bool(self.edits)
            self.delete(event)
        else:
            self.deleted = False
            before = _lines(event.before)
            if event.whole_file and not before:
                self.overwritten = self.overwritten or not self.created
                before = Counter(self.added)
            self._track(edit, before, _lines(event.after))
        self.edits.append(edit)
        return edit

    def commit(self) -> None:
        self._committed_edits = len(self.edits)

    def delete(self, by: Event) -> None:
        self.deleted = True
        self._committed_edits = 0
        self.discard(by)

    def discard(self, by: Event) -> None:
        """Drop the edits since the last commit."""
        for edit in self.edits[self._committed_edits :]:
            if edit.fate not in (Fate.UNDONE, Fate.UNDOING):
                edit.discarded_by = by
        self._added.clear()
        self._removed.clear()
        for edit in self.edits[: self._committed_edits]:
            self._track(TrackedEdit(edit.event), _lines(edit.event.before), _lines(edit.event.after))

    def _track(self, edit: TrackedEdit, before: Counter[str], after: Counter[str]) -> None:
        for line in (before - after).elements():
            if self._added.get(line):
                _revert(self._added[line], edit).additions_in_effect -= 1
            else:
                self._removed[line].append(edit)
                edit.own_lines += 1
                edit.removals_in_effect += 1
        for line in (after - before).elements():
            if self._removed.get(line):
                _revert(self._removed[line], edit).removals_in_effect -= 1
            else:
                self._added[line].append(edit)
                edit.own_lines += 1
                edit.additions_in_effect += 1


def _revert(edits: list[TrackedEdit], by: TrackedEdit) -> TrackedEdit:
    """Take back the last of the edits that added or removed one line, and return it."""
    earlier = edits.pop()
    earlier.reverted_by = by
    by.reverts_others = True
    return earlier


def _lines(text: str) -> Counter[str]:
    return Counter(filter(None, map(str.rstrip, text.split("\n"))))
