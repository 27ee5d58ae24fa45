"""Reads the edits of a Claude Code shell command from the diff of the checkout that is recorded with its result."""

import re

from crumbs_core.model.event import mappings_of, text_of
from crumbs_ingest.importers.formats.transcripts.builder import PendingCall
from crumbs_ingest.importers.formats.transcripts.edits import Edit, absolute, hunk_edit
from crumbs_ingest.importers.formats.transcripts.values import Record, integer_of

_GIT_MOVES_FILES = re.compile(
    r"(?:^|[;&(])\s*git(?: -C \S+)? "
    r"(?:pull|merge|rebase|cherry-pick|revert|reset --hard|restore|stash|(?:checkout|switch)(?! -[bc] ))(?![\w-])",
    re.MULTILINE,
)


class ShellEdits:
    """Reads the `bashEditDiff` records of one transcript."""

    def __init__(self) -> None:
        self._latest: dict[str, list[Edit]] = {}

    def of(self, call: PendingCall, diff: Record, *, succeeded: bool) -> list[Edit] | None:
        """Return each change once, or None if the diff says nothing about what the command wrote.

        What git brings into the checkout is somebody's earlier work, and is no edit of this command.
        """
        files = {absolute(text_of(file.get("filePath")), call.folder): file for file in mappings_of(diff.get("files"))}
        names = diff.get("changedFiles")
        if isinstance(names, list):
            for name in names:
                files.setdefault(absolute(text_of(name), call.folder), {})
        if not files or _GIT_MOVES_FILES.search(call.command or ""):
            return None
        shared = True if diff.get("shared") else None
        documents = call.edits() if succeeded else []
        edits = [edit for edit in documents if edit.path not in files]
        for path, file in files.items():
            observed = _file_edits(path, file) if path and path != call.folder else []
            # Commands that overlap each get a diff with the changes of both.
            repeated = shared and self._latest.get(path) == observed
            self._latest[path] = observed
            from_documents = [edit for edit in documents if edit.path == path]
            if from_documents and any(edit.partial for edit in observed):
                edits += from_documents
            elif not repeated:
                edits += [edit._replace(via="shell", observed=True, shared=shared) for edit in observed]
        return edits


def _file_edits(path: str, file: Record) -> list[Edit]:
    """A binary or large file has no hunks, and neither has any file after the first few."""
    hunks = [_hunk(path, part) for part in mappings_of(file.get("hunks")) if isinstance(part.get("lines"), list)]
    partial = True if not hunks or any(edit.partial for edit in hunks) else None
    if file.get("deleted"):
        return [Edit(path, "delete", "".join(edit.before or "" for edit in hunks) or None)]
    if file.get("created"):
        content = "".join(edit.after or "" for edit in hunks)
        return [Edit(path, "create", "", content, 1, whole_file=None if partial else True, partial=partial)]
    return hunks or [Edit(path, "update", partial=True)]


def _hunk(path: str, part: Record) -> Edit:
    lines = [text_of(line) for line in part["lines"]]
    edit = hunk_edit(path, lines, max(integer_of(part.get("newStart")) or 1, 1))
    recorded = sum(not line.startswith(("-", "\\")) for line in lines)
    return edit._replace(partial=True) if recorded < (integer_of(part.get("newLines")) or 0) else edit
