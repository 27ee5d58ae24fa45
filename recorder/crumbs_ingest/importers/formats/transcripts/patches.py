"""Edits inside other text: `apply_patch` envelopes, and here-documents in shell commands."""

import re
from collections.abc import Iterator

from crumbs_ingest.importers.formats.transcripts.edits import Edit, absolute, hunk, written

BEGIN = "*** Begin Patch"
_SECTION = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n?", re.MULTILINE)
_END = re.compile(r"^\*\*\* End Patch", re.MULTILINE)
_ANCHOR = re.compile(r"^@@.*\n?", re.MULTILINE)
_MOVE = re.compile(r"\*\*\* Move to: (.+)\n?")

_WORD = r"""("[^"$`\n]+"|'[^'\n]+'|[^\s"'$`<>|&;()*?\\]+)"""
_STARTS = r"(?:^|&&|;)\s*"
_HEREDOC = re.compile(r"""(?<!<)<<(-?)[ \t]*(['"\\]?)(\w+)['"]?""")
_CD = re.compile(rf"{_STARTS}(?:cd|pushd)\s+(?:{_WORD}(?=\s|;|&|$))?")
_WRITES = re.compile(
    rf"{_STARTS}(?:cat\s*(>>?)|(?:cat\s*\|\s*)?tee(\s+-a)?\s)\s*{_WORD}\s*(?:>\s*/dev/null\s*)?(?:$|&&|;)"
)
_APPLIES = re.compile(r"\bapply_?patch\b")
_MAX_COMMAND_LINE = 2000


def patch_edits(patch: str, folder: str | None) -> list[Edit]:
    """The edits of a patch in the `*** Begin Patch` grammar, which has no line numbers."""
    parts = _SECTION.split(_END.split(patch, maxsplit=1)[0])
    edits = []
    for action, name, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        path = absolute(name.strip(), folder)
        if action == "Add":
            edits.append(written(path, "".join(line[1:] + "\n" for line in body.split("\n") if line[:1] == "+"), ""))
        elif action == "Delete":
            edits.append(Edit(path, "delete"))
        else:
            if move := _MOVE.match(body):
                edits.append(Edit(absolute(move[1].strip(), folder), "move", old_path=path))
                path, body = edits[-1].path, body[move.end() :]
            for block in _ANCHOR.split(body):
                lines = [line for line in block.removesuffix("\n").split("\n") if not line.startswith("*** ")]
                if any(line.startswith(("-", "+")) for line in lines):
                    edits.append(hunk(path, lines))
    return edits


def shell_edits(command: str, folder: str | None) -> list[Edit]:
    """What a command's here-documents write: patches, and files whose path and text the shell does not expand."""
    edits: list[Edit] = []
    lines = iter(command.split("\n") if "<<" in command else ())
    lost = False
    for line in lines:
        opening = _HEREDOC.search(line)
        rest = line[: opening.start()] + line[opening.end() :] if opening else line
        rest = rest[:_MAX_COMMAND_LINE].strip()
        for change in _CD.finditer(line[: opening.start()] if opening else rest):
            target = (change[1] or "-").strip("'\"")
            lost = target == "-" or (lost and not target.startswith("/"))
            folder = absolute(target, folder)
        if not opening:
            continue
        body = "".join(_body(lines, opening[3], strip_tabs=bool(opening[1])))
        literal = opening[2] or not any(mark in body for mark in "$`\\")
        if _APPLIES.search(rest) and BEGIN in body:
            edits += patch_edits(body, None if lost else folder)
        elif literal and (write := _WRITES.search(rest)) and not write[3].startswith("/dev/"):
            path = absolute(write[3].strip("'\""), None if lost else folder)
            edit = Edit(path, "update", "", body) if write[1] == ">>" or write[2] else written(path, body)
            edits.append(edit._replace(via="shell"))
    return edits


def possible_edits(command: str, folder: str | None) -> list[Edit]:
    """The files that a failed command may have written, because it went on to something else after writing them."""
    last_line = command.rstrip().rpartition("\n")[2].strip()
    if any(opening[3] == last_line for opening in _HEREDOC.finditer(command)):
        return []
    return [edit for edit in shell_edits(command, folder) if edit.via]


def _body(lines: Iterator[str], delimiter: str, *, strip_tabs: bool) -> Iterator[str]:
    for line in lines:
        line = line.lstrip("\t") if strip_tabs else line
        if line == delimiter:
            return
        yield line + "\n"
