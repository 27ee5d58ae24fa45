"""Builds edits from the forms in which agents give them: replacements, whole files and diffs."""

import ntpath
import posixpath
import re
from functools import lru_cache
from typing import Literal, NamedTuple

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_MAX_PLACES = 200


class Edit(NamedTuple):
    """One changed place in a file. The fields are those of a `file.edit`'s data."""

    path: str
    change: Literal["create", "update", "delete", "move"]
    before: str | None = None
    after: str | None = None
    start_line: int | None = None
    old_path: str | None = None
    whole_file: bool | None = None
    fragment: bool | None = None
    via: str | None = None
    observed: bool | None = None
    """It comes from a comparison of the checkout before and after a command, and not from the command's text."""
    shared: bool | None = None
    """Another command ran in the checkout at the same time, and may have made it."""
    partial: bool | None = None
    """The transcript lacks some or all of the changed lines."""


@lru_cache(maxsize=1024)
def absolute(path: str, folder: str | None) -> str:
    """Resolve a path from a folder, by the rules of the machine that the agent ran on."""
    if not folder or path.startswith(("/", "~")) or _WINDOWS.match(path):
        return path
    rules = ntpath if _WINDOWS.match(folder) else posixpath
    return str(rules.normpath(rules.join(folder, path)))


def whole_file_edit(path: str, content: str, original: str | None = None, *, existed: bool = False) -> Edit:
    """Return the edit of a file that was written whole."""
    return Edit(path, "update" if original or existed else "create", original, content, 1, whole_file=True)


def replacement_edits(
    path: str, old: str, new: str, original: str | None = None, *, everywhere: bool = False, first_line: int = 1
) -> list[Edit]:
    """Return the edits of a replacement. Given the file's text, each is widened to whole lines and numbered."""
    if not old:
        return [whole_file_edit(path, new, original)]
    if not original or old not in original:
        return [Edit(path, "update", old, new, fragment=True)]
    spans: list[tuple[int, int]] = []
    at = original.find(old)
    while at >= 0:
        stop = at + len(old)
        # A replacement that takes a line's end away joins the next line to it.
        ends_line = old.endswith("\n") and (new.endswith("\n") or not new)
        start = original.rfind("\n", 0, at) + 1
        end = stop if ends_line else original.find("\n", stop) + 1 or len(original)
        if spans and (start < spans[-1][1] or len(spans) == _MAX_PLACES):
            start = spans.pop()[0]
        spans.append((start, end))
        at = original.find(old, stop) if everywhere else -1
    edits, line, done = [], first_line, 0
    for start, end in spans:
        before = original[start:end]
        after = before.replace(old, new, -1 if everywhere else 1)
        line += original.count("\n", done, start)
        edits.append(Edit(path, "update", before, after, line))
        line, done = line + after.count("\n"), end
    return edits


def hunk_edit(path: str, lines: list[str], start_line: int | None = None) -> Edit:
    """Return the edit for lines that start with a space, a minus or a plus."""
    sides = {"-": [""], "+": [""]}
    marks = ""
    for line in lines:
        if line.startswith("\\"):  # "No newline at end of file", said of the line before
            for mark in marks:
                sides[mark][-1] = sides[mark][-1].removesuffix("\n")
            continue
        marks = line[0] if line.startswith(("-", "+")) else "-+"
        for mark in marks:
            sides[mark].append(line[1:] + "\n")
    return Edit(path, "update", "".join(sides["-"]), "".join(sides["+"]), start_line)


def diff_edits(path: str, diff: str) -> list[Edit]:
    """Return an edit for each hunk of one file's diff."""
    edits = []
    lines = iter(diff.removesuffix("\n").split("\n"))
    line = next(lines, None)
    while line is not None:
        header, line = _HUNK.match(line), next(lines, None)
        if not header:
            continue
        body, old, new = [], int(header[2] or 1), int(header[4] or 1)
        while line is not None and (line.startswith("\\") or (max(old, new) > 0 and not line.startswith("@@"))):
            body.append(line)
            if not line.startswith(("+", "\\")):
                old -= 1
            if not line.startswith(("-", "\\")):
                new -= 1
            line = next(lines, None)
        edits.append(hunk_edit(path, body, max(int(header[3]), 1)))
    return edits


def locate_replacement(edit: Edit, hunks: list[Edit]) -> list[Edit]:
    """Give a replacement the whole lines and the line numbers that a diff of it shows.

    The diff's text is trusted only where it holds the replacement exactly, since some vendors change its indentation.
    """
    old, new = edit.before or "", edit.after or ""
    if not (edit.fragment and hunks):
        return [edit]
    if all(old in (each.before or "") and new in (each.after or "") for each in hunks):
        return [
            place
            for each in hunks
            for place in replacement_edits(
                edit.path, old, new, each.before, everywhere=True, first_line=each.start_line or 1
            )
        ]
    ours, theirs = _first_change(edit), _first_change(hunks[0])
    return [edit._replace(start_line=max((hunks[0].start_line or 1) + theirs - ours, 1))]


def _first_change(edit: Edit) -> int:
    before, after = (edit.before or "").split("\n"), (edit.after or "").split("\n")
    pairs = enumerate(zip(before, after, strict=False))
    return next((number for number, (old, new) in pairs if old != new), min(len(before), len(after)))
