"""The parts of a change to a file that lie in code which a run reached."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from crumbs_core.checkout import unquoted
from crumbs_mcp._debugging.commits.definitions import Definition, changed, definitions, enclosing
from crumbs_mcp._debugging.commits.reach import Reach, is_settings
from crumbs_mcp._debugging.commits.scripts import script_definitions
from crumbs_mcp._findings.code import Hunk

_HUNK_HEADER = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+\d+(?:,\d+)? @@.*\n", re.MULTILINE)
_FILE_HEADER = re.compile(r'^--- .*\n\+\+\+ ("?b/.*?)\t?\n', re.MULTILINE)
_LINES_KEPT = 30

_Version = tuple[str, dict[str, Definition]]


def reached_hunks(reach: Reach, path: str, old: str, new: str) -> list[Hunk]:
    """Return the hunks between two versions of a file that lie in reached code."""
    if path.endswith(".py") and (before := definitions(old)) is not None and (after := definitions(new)) is not None:
        reached = {name for name in changed(before, after) if reach.holds(path, name, after.get(name) or before[name])}
        return _hunks_within(reached, path, (old, before), (new, after))
    if path in reach.scripts.reached:
        before, after = script_definitions(old), script_definitions(new)
        reached = reach.scripts.reached[path].keys() & changed(before, after)
        return _hunks_within(reached, path, (old, before), (new, after))
    if reach.holds_file(path):
        return _text_hunks(path, old, new)
    if is_settings(path):
        return [hunk for hunk in _text_hunks(path, old, new) if any(map(reach.names_key, hunk.removed + hunk.added))]
    return []


def patches(diff: str) -> dict[str, str]:
    """Return the hunks of each file in a unified diff."""
    _, *parts = _FILE_HEADER.split(diff)
    return {unquoted(path).removeprefix("b/"): hunks for path, hunks in zip(parts[::2], parts[1::2], strict=True)}


def patched(text: str, patch: str) -> str:
    """Apply a recorded patch to a file. The patch is redacted, so its context lines are counted and not compared."""
    old = text.split("\n")
    new: list[str] = []
    position = 0
    _, *parts = _HUNK_HEADER.split(patch)
    for start, count, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        first = int(start) if count == "0" else int(start) - 1  # an empty range names the line before it
        new += old[position:first]
        position = first
        for line in body.removesuffix("\n").split("\n"):
            if line.startswith("+"):
                new.append(line[1:])
            elif line.startswith("-"):
                position += 1
            elif line.startswith(" ") or not line:
                new += old[position : position + 1]
                position += 1
    return "\n".join(new + old[position:])


def _hunks_within(names: set[str], path: str, earlier: _Version, later: _Version) -> list[Hunk]:
    """Return the changed lines that lie in some named definitions."""
    if not names:
        return []
    (old, before), (new, after) = earlier, later
    old_lines = {line for name in names & before.keys() for line in before[name].lines}
    new_lines = {line for name in names & after.keys() for line in after[name].lines}
    found = []
    for old_range, new_range in _edits(old, new):
        removed = [number for number in old_range if number in old_lines]
        added = [number for number in new_range if number in new_lines]
        if added:
            line, within = added[0], enclosing(after, added[0])
        elif removed:
            line, within = new_range.start, enclosing(before, removed[0])
        else:
            continue
        found.append(Hunk(path, line, within or "", _lines(old, removed), _lines(new, added)))
    return found


def _text_hunks(path: str, old: str, new: str) -> list[Hunk]:
    return [
        Hunk(path, added.start, "", _lines(old, removed), _lines(new, added)) for removed, added in _edits(old, new)
    ]


def _edits(old: str, new: str) -> list[tuple[range, range]]:
    """Return the numbers of the removed and the added lines of each edit, counted from 1."""
    opcodes = SequenceMatcher(None, old.split("\n"), new.split("\n")).get_opcodes()
    return [
        (range(old_start + 1, old_end + 1), range(new_start + 1, new_end + 1))
        for tag, old_start, old_end, new_start, new_end in opcodes
        if tag != "equal"
    ]


def _lines(text: str, numbers: Sequence[int]) -> tuple[str, ...]:
    lines = text.split("\n")
    return tuple(filter(None, (lines[number - 1].rstrip() for number in numbers[:_LINES_KEPT])))
