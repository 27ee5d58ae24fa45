"""The edits of a Claude Code shell command, from the diff of the checkout that is recorded with its result."""

import re

from crumbs_ingest.importers.formats.transcripts.edits import Edit, absolute, hunk
from crumbs_ingest.importers.formats.transcripts.run import Call
from crumbs_ingest.importers.formats.transcripts.values import Record, integer, mappings, text

_GIT_MOVES_FILES = re.compile(
    r"(?:^|[;&(])\s*git(?: -C \S+)? "
    r"(?:pull|merge|rebase|cherry-pick|revert|reset --hard|restore|stash|(?:checkout|switch)(?! -[bc] ))(?![\w-])",
    re.MULTILINE,
)


class ShellEdits:
    """Reads the `bashEditDiff` records of one transcript."""

    def __init__(self) -> None:
        self._latest: dict[str, list[Edit]] = {}

    def of(self, call: Call, diff: Record, *, succeeded: bool) -> list[Edit] | None:
        """Return each change once, or None if the diff says nothing about what the command wrote.

        What git brings into the checkout is somebody's earlier work, and is no edit of this command.
        """
        files = {absolute(text(file.get("filePath")), call.folder): file for file in mappings(diff.get("files"))}
        names = diff.get("changedFiles")
        for name in names if isinstance(names, list) else []:
            files.setdefault(absolute(text(name), call.folder), {})
        if not files or _GIT_MOVES_FILES.search(call.command or ""):
            return None
        shared = True if diff.get("shared") else None
        documents = call.edits() if succeeded else []
        edits = [edit for edit in documents if edit.path not in files]
        for path, file in files.items():
            seen = _file_edits(path, file) if path and path != call.folder else []
            # Commands that overlap each get a diff with the changes of both.
            repeated = shared and self._latest.get(path) == seen
            self._latest[path] = seen
            written = [edit for edit in documents if edit.path == path]
            if written and any(edit.partial for edit in seen):
                edits += written
            elif not repeated:
                edits += [edit._replace(via="shell", observed=True, shared=shared) for edit in seen]
        return edits


def _file_edits(path: str, file: Record) -> list[Edit]:
    """A binary or large file has no hunks, and neither has any file after the first few."""
    hunks = [_hunk(path, part) for part in mappings(file.get("hunks")) if isinstance(part.get("lines"), list)]
    partial = True if not hunks or any(edit.partial for edit in hunks) else None
    if file.get("deleted"):
        return [Edit(path, "delete", "".join(edit.before or "" for edit in hunks) or None)]
    if file.get("created"):
        content = "".join(edit.after or "" for edit in hunks)
        return [Edit(path, "create", "", content, 1, whole_file=None if partial else True, partial=partial)]
    return hunks or [Edit(path, "update", partial=True)]


def _hunk(path: str, part: Record) -> Edit:
    lines = [text(line) for line in part["lines"]]
    edit = hunk(path, lines, max(integer(part.get("newStart")) or 1, 1))
    present = sum(not line.startswith(("-", "\\")) for line in lines)
    return edit._replace(partial=True) if present < (integer(part.get("newLines")) or 0) else edit
