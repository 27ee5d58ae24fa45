"""Turns recorded edits into the whole, unmasked lines that each wrote and removed."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from posixpath import basename

from crumbs_core.model.kinds import FileEdit
from crumbs_mcp._coding_agents.blame.history import FileChange
from crumbs_mcp._coding_agents.blame.recorded_edits import RecordedEdit
from crumbs_mcp._coding_agents.blame.source_text import MASK, SourceText, kept_lines, line_key
from crumbs_mcp._coding_agents.trail.commands import Purpose

_LINE_NUMBER = re.compile(r"^ *\d+(?:[→\t:]|\| ?)", re.MULTILINE)
_MAX_REPLACED_LINES = 200


@dataclass(eq=False)
class EditLines:
    edit: RecordedEdit
    after: SourceText
    recorded: list[str]
    """The lines of `after` as they were recorded, with their masks. Only these may be shown."""
    written_numbers: list[int]
    """The distinctive lines of `after` that the edit did not merely keep."""
    removed: set[str]
    """The keys of the distinctive lines that it removed."""
    overwrote: bool
    """It wrote a whole file, and what that held before is not recorded."""

    @cached_property
    def written(self) -> set[str]:
        return {self.after.keys[number] for number in self.written_numbers}


def lines_of_edits(edits: list[RecordedEdit], change: FileChange) -> list[EditLines]:
    """`edits` are those of the change's file, the oldest first."""
    found: list[EditLines] = []
    known_lines = dict.fromkeys(change.old.lines)
    for edit in edits:
        found.append(_lines_of_edit(edit, change, known_lines, found))
        known_lines |= dict.fromkeys(found[-1].after.lines)
    return found


def _lines_of_edit(
    edit: RecordedEdit, change: FileChange, known_lines: Collection[str], earlier: list[EditLines]
) -> EditLines:
    event = edit.event
    before, after = SourceText(event.before), SourceText(event.after)
    recorded = after.lines
    if event.fragment and (widened := _widen(event.before, event.after, change, known_lines)):
        before, after = widened
        if len(recorded) != len(after.lines):
            recorded = [event.after.partition("\n")[0]] * len(after.lines)
    kept = kept_lines(before, after)
    written = after.distinctive(number for number in after.numbers if number not in kept)
    gone = before.distinctive(set(before.numbers).difference(*kept.values()))
    old = _unmask(before, change.old.lines + change.new.lines)
    replaced = {old.lines[number] for number in gone}
    new = _unmask(after, [line for line in change.old.lines if line not in replaced] + change.new.lines)
    if not event.whole_file or event.has(FileEdit.before):
        return EditLines(edit, new, recorded, written, {old.keys[number] for number in gone}, overwrote=False)
    same_run = [lines for lines in earlier if lines.edit.run is edit.run]
    present = _lines_known_to_run(edit, same_run)
    written = [number for number in written if after.keys[number] not in present and new.keys[number] not in present]
    removed = {key for lines in same_run for key in lines.written} - new.by_key.keys()
    return EditLines(edit, new, recorded, written, removed, overwrote=True)


def _lines_known_to_run(edit: RecordedEdit, earlier: list[EditLines]) -> set[str]:
    """Return the keys of the lines that a run had read or left in a file. Overwriting the file only keeps these."""
    removed: set[str] = set()
    for lines in earlier:
        removed = (removed - lines.written) | lines.removed
    return {*_lines_read(edit), *(key for lines in earlier for key in lines.after.keys)} - removed


def _lines_read(edit: RecordedEdit) -> Iterator[str]:
    name = basename(edit.event.path.replace("\\", "/"))
    for action in edit.run.trail.between(None, edit.event):
        if action.purpose == Purpose.LOOK and (name in action.script or name in action.subject):
            yield from SourceText(_LINE_NUMBER.sub("", action.output)).keys


def _widen(
    old: str, new: str, change: FileChange, known_lines: Collection[str]
) -> tuple[SourceText, SourceText] | None:
    """Extend a replacement that begins or ends within a line to whole lines, from lines that the file has had."""

    def in_file(line: str) -> bool:
        return line_key(line) in change.new.by_key

    old_lines, new_lines = old.split("\n"), new.split("\n")
    if len(old_lines) == 1:
        before = [line for line in known_lines if old in line and old.strip() != line.strip()][:_MAX_REPLACED_LINES]
        after = "\n".join(line.replace(old, new, 1 if in_file(line.replace(old, new, 1)) else -1) for line in before)
        if not before or (in_file(new_lines[0]) and not any(map(in_file, after.split("\n")))):
            return None
        return SourceText("\n".join(before)), SourceText(after)
    first, last = old_lines[0], old_lines[-1]
    prefixes = [line.removesuffix(first) for line in known_lines if first.strip() and line.endswith(first)]
    suffixes = [line.removeprefix(last) for line in known_lines if last.strip() and line.startswith(last)]
    prefix = next((text for text in prefixes if in_file(text + new_lines[0])), "")
    suffix = next((text for text in suffixes if in_file(new_lines[-1] + text)), "")
    return (SourceText(prefix + old + suffix), SourceText(prefix + new + suffix)) if prefix or suffix else None


def _unmask(text: SourceText, file_lines: list[str]) -> SourceText:
    """Replace each line that has a mask with the first of the file's lines that it could stand for."""
    if not any(map(MASK.search, text.lines)):
        return text
    candidates = [(line_key(line), line) for line in file_lines]

    def original(number: int) -> str:
        parts = MASK.split(text.keys[number])
        if len(parts) == 1:
            return text.lines[number]
        return next((line for key, line in candidates if _fits(parts, key)), text.lines[number])

    return SourceText("".join(f"{original(number)}\n" for number in text.numbers))


def _fits(parts: list[str], line: str) -> bool:
    """Whether a line consists of these parts with something between each two."""
    first, *middle, last = parts
    if not (line.startswith(first) and line.endswith(last)):
        return False
    end = len(first)
    for part in middle:
        start = line.find(part, end + 1)
        if start < 0:
            return False
        end = start + len(part)
    return end < len(line) - len(last)
