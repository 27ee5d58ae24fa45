"""Finds the edits inside other text: `apply_patch` envelopes, and here-documents in shell commands."""

import re
from itertools import zip_longest
from posixpath import basename

from crumbs_core.parsing.shell import Command, parse_script
from crumbs_ingest.importers.formats.transcripts.edits import Edit, absolute, hunk_edit, whole_file_edit

PATCH_START = "*** Begin Patch"
_SECTION = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n?", re.MULTILINE)
_END = re.compile(r"^\*\*\* End Patch", re.MULTILINE)
_ANCHOR = re.compile(r"^@@.*\n?", re.MULTILINE)
_MOVE = re.compile(r"\*\*\* Move to: (.+)\n?")


def patch_edits(patch: str, folder: str | None) -> list[Edit]:
    """Return the edits of a patch in the `*** Begin Patch` grammar, which has no line numbers."""
    parts = _SECTION.split(_END.split(patch, maxsplit=1)[0])
    edits = []
    for action, name, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        path = absolute(name.strip(), folder)
        if action == "Add":
            edits.append(
                whole_file_edit(path, "".join(line[1:] + "\n" for line in body.split("\n") if line[:1] == "+"), "")
            )
        elif action == "Delete":
            edits.append(Edit(path, "delete"))
        else:
            if move := _MOVE.match(body):
                edits.append(Edit(absolute(move[1].strip(), folder), "move", old_path=path))
                path, body = edits[-1].path, body[move.end() :]
            for block in _ANCHOR.split(body):
                lines = [line for line in block.removesuffix("\n").split("\n") if not line.startswith("*** ")]
                if any(line.startswith(("-", "+")) for line in lines):
                    edits.append(hunk_edit(path, lines))
    return edits


def shell_edits(script: str, folder: str | None, *, failed: bool = False) -> list[Edit]:
    """Return what a script's here-documents write: patches, and files whose path and text the shell does not expand.

    Of a script that `failed`, return the files that it may have written before it went on to something else.
    """
    if "<<" not in script:
        return []
    commands = parse_script(script)
    if failed and any(command.here_document and command.here_document.ends_script for command in commands):
        return []
    edits: list[Edit] = []
    for command, following in zip_longest(commands, commands[1:]):
        if not (document := command.here_document):
            continue
        if command.words == ["cat"] and not command.output and following and following.is_piped:
            command = following
        where = None if command.folder is None else absolute(command.folder, folder)
        if PATCH_START in document.text and _applies_patch(command):
            edits += [] if failed else patch_edits(document.text, where)
        elif document.is_literal and command.is_literal and (edit := _written_file(command, document.text, where)):
            edits.append(edit._replace(via="shell"))
    return edits


def _applies_patch(command: Command) -> bool:
    return any(basename(word) in ("apply_patch", "applypatch") for word in command.words)


def _written_file(command: Command, text_of: str, folder: str | None) -> Edit | None:
    """Return the edit that `cat` or `tee` makes with the text on its input."""
    match command.words:
        case ["cat"] if command.output:
            path, appends = command.output, command.appends
        case ["tee", "-a", path]:
            appends = True
        case ["tee", path]:
            appends = False
        case _:
            return None
    if path.startswith("/dev/"):
        return None
    path = absolute(path, folder)
    return Edit(path, "update", "", text_of) if appends else whole_file_edit(path, text_of)
