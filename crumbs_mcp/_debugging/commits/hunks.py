"""The parts of a change to a file that lie in code which a run reached."""

import re
from difflib import SequenceMatcher

from crumbs_core.checkout import unquoted
from crumbs_mcp._debugging.commits.definitions import changed, definitions, enclosing
from crumbs_mcp._debugging.commits.reach import Reach, is_settings
from crumbs_mcp._findings.code import Hunk

_HUNK_HEADER = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+\d+(?:,\d+)? @@.*\n", re.MULTILINE)
_FILE_HEADER = re.compile(r'^--- .*\n\+\+\+ ("?b/.*?)\t?\n', re.MULTILINE)
_LINES_KEPT = 30


def reached_hunks(reach: Reach, path: str, old: str, new: str) -> list[Hunk]:
    before, after = (definitions(text) if path.endswith(".py") else None for text in (old, new))
    if before is None or after is None:
        if reach.holds_file(path):
            return _hunks(path, old, new)
        settings = _hunks(path, old, new) if is_settings(path) else []
        return [hunk for hunk in settings if any(map(reach.names_key, hunk.removed + hunk.added))]
    names = {name for name in changed(before, after) if reach.holds(path, name, after.get(name) or before[name])}
    old_lines, new_lines = (
        {line for name in names if name in side for line in side[name].lines} for side in (before, after)
    )
    found = []
    for (start, end), (first, last) in _edits(old, new) if names else ():
        removed = [number for number in range(start + 1, end + 1) if number in old_lines]
        added = [number for number in range(first + 1, last + 1) if number in new_lines]
        if removed or added:
            within = enclosing(after, added[0]) if added else enclosing(before, removed[0])
            line = added[0] if added else first + 1
            found.append(Hunk(path, line, within or "", _lines(old, removed), _lines(new, added)))
    return found


def patches(diff: str) -> dict[str, str]:
    """The hunks for each file in a unified diff."""
    _, *parts = _FILE_HEADER.split(diff)
    return {unquoted(path).removeprefix("b/"): hunks for path, hunks in zip(parts[::2], parts[1::2], strict=True)}


def patched(text: str, patch: str) -> str:
    """A file with a recorded patch applied. The patch is redacted, so its context is counted and not compared."""
    lines, result, done = text.split("\n"), [], 0
    _, *parts = _HUNK_HEADER.split(patch)
    for start, count, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        result += lines[done : (done := int(start) - (count != "0"))]
        for line in body.removesuffix("\n").split("\n"):
            result += [line[1:]] if line.startswith("+") else lines[done : done + 1] if line[:1] in " " else []
            done += line[:1] in " -"
    return "\n".join(result + lines[done:])


def _hunks(path: str, old: str, new: str) -> list[Hunk]:
    return [
        Hunk(path, first + 1, "", _lines(old, [*range(start + 1, end + 1)]), _lines(new, [*range(first + 1, last + 1)]))
        for (start, end), (first, last) in _edits(old, new)
    ]


def _edits(old: str, new: str) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    steps = SequenceMatcher(None, old.split("\n"), new.split("\n")).get_opcodes()
    return [((start, end), (first, last)) for tag, start, end, first, last in steps if tag != "equal"]


def _lines(text: str, numbers: list[int]) -> tuple[str, ...]:
    lines = text.split("\n")
    return tuple(line for number in numbers[:_LINES_KEPT] if (line := lines[number - 1].rstrip()))
