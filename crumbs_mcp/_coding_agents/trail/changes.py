"""What is left of each edit at the end of a run, by following the lines that it added and removed.

A transcript does not hold the files, so lines are told apart by their text. Changes that another program made, such as
a formatter, are not seen.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from crumbs_core.model.event import Event


@dataclass(eq=False)
class Change:
    """One edit. `standing` counts its added and removed lines that no later edit took back."""

    event: Event
    size: int = 0
    standing: int = 0
    removed: int = 0
    restored: int = 0
    taken_back_by: "Change | None" = None
    dropped_by: Event | None = None
    """The command or deletion that discarded it."""
    reverts: list["Change"] = field(default_factory=list)

    @property
    def fate(self) -> str:
        """`kept`, `partly kept`, `replaced` by other lines, `undone`, or `undoing` if it only took others back."""
        if self.dropped_by:
            return "undone"
        if not self.size:
            return "undoing" if self.reverts else "kept"
        if self.standing == self.size:
            return "kept"
        if self.standing > self.removed - self.restored:
            return "partly kept"
        later = self.taken_back_by
        return "replaced" if self.standing or (later and later.size and later.fate != "undone") else "undone"

    @property
    def ended_by(self) -> Event | None:
        return self.dropped_by or (self.taken_back_by.event if self.taken_back_by else None)


class FileChanges:
    """The edits of one file, and their sum."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.changes: list[Change] = []
        self.created = self.deleted = False
        self.moved_from: str | None = None
        self.blind = False
        """It was overwritten, and what it held before is not known."""
        self._committed = 0
        self._added: dict[str, list[Change]] = defaultdict(list)
        self._removed: dict[str, list[Change]] = defaultdict(list)

    @property
    def added(self) -> int:
        return sum(map(len, self._added.values()))

    @property
    def removed(self) -> int:
        return sum(map(len, self._removed.values()))

    @property
    def partial(self) -> bool:
        """Whether lines of a lasting edit are missing from the transcript, so that they cannot be counted."""
        return any(change.event.data.get("partial") and not change.dropped_by for change in self.changes)

    @property
    def unchanged(self) -> bool:
        """Whether it ends as it began."""
        if self.created or self.deleted:
            return self.created and self.deleted
        differs = self.added or self.removed or self.moved_from or self.partial
        return not differs and all(change.fate != "kept" for change in self.changes)

    def diff(self) -> list[str]:
        """The lines that it lost and gained, each after a minus or a plus."""
        sides = (("-", self._removed), ("+", self._added))
        return [f"{sign} {line.strip()}" for sign, side in sides for line, owners in side.items() for _ in owners]

    def apply(self, event: Event) -> Change:
        change = Change(event)
        kind = event.text("change")
        self.created = self.created or (kind == "create" and not self.changes)
        if kind == "delete":
            change.reverts = list(self.changes) * self.created
            self.delete(event)
        else:
            self.deleted = False
            before, after = _lines(event.text("before")), _lines(event.text("after"))
            if event.data.get("whole_file") and not before:
                self.blind = self.blind or not self.created
                before = Counter({line: len(owners) for line, owners in self._added.items()})
            self._follow(change, before - after, after - before)
        self.changes.append(change)
        return change

    def commit(self) -> None:
        self._committed = len(self.changes)

    def delete(self, by: Event) -> None:
        self.deleted, self._committed = True, 0
        self.discard(by)

    def discard(self, by: Event) -> None:
        """The edits since the last commit are gone."""
        for change in self.changes[self._committed :]:
            if change.fate not in ("undone", "undoing"):
                change.dropped_by = by
        kept = self.changes[: self._committed]
        self._added.clear()
        self._removed.clear()
        for change in kept:
            before, after = _lines(change.event.text("before")), _lines(change.event.text("after"))
            self._follow(Change(change.event), before - after, after - before)

    def _follow(self, change: Change, removed: Counter[str], added: Counter[str]) -> None:
        for lines, opposite, own in ((removed, self._added, self._removed), (added, self._removed, self._added)):
            for line in lines.elements():
                if opposite.get(line):
                    earlier = opposite[line].pop()
                    earlier.standing -= 1
                    earlier.restored += lines is added
                    earlier.taken_back_by = change
                    change.reverts.append(earlier)
                else:
                    own[line].append(change)
                    change.size += 1
                    change.standing += 1
                    change.removed += lines is removed


def _lines(text: str) -> Counter[str]:
    return Counter(filter(None, map(str.rstrip, text.split("\n"))))
