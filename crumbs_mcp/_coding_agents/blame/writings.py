"""Recorded edits as whole, unmasked lines: those that each wrote, and those that it removed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from posixpath import basename

from crumbs_mcp._coding_agents.blame.edits import Edit
from crumbs_mcp._coding_agents.blame.history import Change
from crumbs_mcp._coding_agents.blame.text import MASK, Text, carried, key

_LINE_NUMBER = re.compile(r"^ *\d+(?:[→\t:]|\| ?)", re.MULTILINE)
_MOST_PLACES = 200


@dataclass(eq=False)
class Writing:
    edit: Edit
    after: Text
    recorded: list[str]
    """The lines of `after` with their masks, which are all that may be shown."""
    wrote: list[int]
    removed: set[str]
    blind: bool
    """It gave a whole file, and what that held before is not recorded."""

    @property
    def written(self) -> set[str]:
        return {self.after.keys[number] for number in self.wrote}


def writings(edits: list[Edit], change: Change) -> list[Writing]:
    """`edits` are of the change's file, the oldest first."""
    found: list[Writing] = []
    known = dict.fromkeys(change.old.lines)
    for edit in edits:
        recorded = edit.event.text("before"), edit.event.text("after")
        before, after = Text(recorded[0]), Text(recorded[1])
        blind = bool(edit.event.data.get("whole_file")) and "before" not in edit.event.data
        if widened := _widened(*recorded, change, known) if edit.event.data.get("fragment") else None:
            before, after = widened
        kept = carried(before, after)
        wrote = after.telling(number for number in range(len(after.lines)) if number not in kept)
        gone = before.telling(set(range(len(before.lines))).difference(*kept.values()))
        old = _unmasked(before, change.old.lines + change.new.lines)
        replaced = {old.lines[number] for number in gone}
        new = _unmasked(after, [line for line in change.old.lines if line not in replaced] + change.new.lines)
        removed = {old.keys[number] for number in gone}
        if blind:
            own = [earlier for earlier in found if earlier.edit.run is edit.run]
            seen = {*_read_before(edit), *(line for earlier in own for line in earlier.after.keys)}
            seen -= {line for place, earlier in enumerate(own) for line in _lost(earlier, own[place + 1 :])}
            wrote = [number for number in wrote if after.keys[number] not in seen and new.keys[number] not in seen]
            removed = {line for earlier in own for line in earlier.written} - new.places.keys()
        shown = recorded[1].split("\n")[:1] * len(after.lines) if widened else after.lines
        if widened and len(whole := Text(recorded[1]).lines) == len(after.lines):
            shown = whole
        found.append(Writing(edit, new, shown, wrote, removed, blind))
        known |= dict.fromkeys(new.lines)
    return found


def _lost(writing: Writing, later: list[Writing]) -> set[str]:
    return writing.removed.difference(*(each.written for each in later))


def _widened(old: str, new: str, change: Change, known: dict[str, None]) -> tuple[Text, Text] | None:
    """A replacement within lines, with the rest of them, where a line that the file is known to have had gives that."""
    olds, news = old.split("\n"), new.split("\n")
    if len(olds) == 1:
        lines = [line for line in known if old in line and old.strip() != line.strip()][:_MOST_PLACES]
        once = {line: line.replace(old, new, 1) for line in lines}
        results = [first if key(first) in change.new.places else line.replace(old, new) for line, first in once.items()]
        shipped = any(key(line) in change.new.places for result in results for line in result.split("\n"))
        if not shipped and (not lines or key(news[0]) in change.new.places):
            return None
        return Text("\n".join(lines)), Text("\n".join(results))
    starts = [line.removesuffix(olds[0]) for line in known if olds[0].strip() and line.endswith(olds[0])]
    ends = [line.removeprefix(olds[-1]) for line in known if olds[-1].strip() and line.startswith(olds[-1])]
    start = next((text for text in starts if key(text + news[0]) in change.new.places), "")
    end = next((text for text in ends if key(news[-1] + text) in change.new.places), "")
    return (Text(start + old + end), Text(start + new + end)) if start or end else None


def _unmasked(text: Text, lines: list[str]) -> Text:
    """Each line that has a mask becomes the first of the file's lines that it could stand for."""
    if not any(map(MASK.search, text.lines)):
        return text
    keys = [(key(line), line) for line in lines]

    def original(number: int) -> str:
        if len(parts := MASK.split(text.keys[number])) == 1:
            return text.lines[number]
        return next((line for each, line in keys if _fits(parts, each)), text.lines[number])

    return Text("".join(f"{original(number)}\n" for number in range(len(text.lines))))


def _fits(parts: list[str], line: str) -> bool:
    """Whether a line is these parts with something between each two."""
    first, *middle, last = parts
    at = len(first)
    for part in middle if line.startswith(first) else ():
        if (at := line.find(part, at + 1)) < 0:
            return False
        at += len(part)
    return line.startswith(first) and line.endswith(last) and at < len(line) - len(last)


def _read_before(edit: Edit) -> Iterator[str]:
    """The lines that a run had been shown of a file, which it then only kept."""
    name = basename(edit.event.text("path").replace("\\", "/"))
    for call in edit.run.trail.between(None, edit.event):
        if call.purpose == "look" and (name in call.script or name in call.subject):
            yield from Text(_LINE_NUMBER.sub("", call.output)).keys
