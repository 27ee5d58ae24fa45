"""Reads what a tool call does, whichever vendor's name and argument keys it has."""

import shlex
from typing import Any

from crumbs_core.model.event import mapping_of, mappings_of, text_of
from crumbs_ingest.importers.formats.transcripts.edits import Edit, absolute, replacement_edits, whole_file_edit
from crumbs_ingest.importers.formats.transcripts.patches import PATCH_START, patch_edits
from crumbs_ingest.importers.formats.transcripts.values import Record, first_text

_NAMES = {
    "read": "read readfile readmanyfiles view viewimage notebookread webfetch readlints",
    "search": "grep glob ls list listdir listdirectory rg grepsearch grepfiles searchfilecontent codebasesearch "
    "semanticsearch codesearch filesearch websearch googlewebsearch",
    "edit": "edit multiedit write writefile create replace strreplace editfile searchreplace notebookedit delete "
    "deletefile applypatch patch",
    "command": "bash shell powershell shellcommand localshell execcommand container.exec writestdin runshellcommand "
    "runterminalcmd bashoutput readbash writebash",
    "plan": "todowrite writetodos updateplan updatetodo exitplanmode createplan taskcreate taskupdate",
    "agent": "task agent spawnagent delegatetoagent invokeagent",
}
_CATEGORIES = {name: category for category, names in _NAMES.items() for name in names.split()}
_EDITOR_COMMANDS = {"view": "read", "create": "edit", "str_replace": "edit", "insert": "edit"}


def plain_name(tool: str) -> str:
    """`read_file` and `ReadFile` are one tool."""
    return tool.replace("_", "").lower()


def category_of(tool: str, arguments: Any) -> str:
    if tool == "str_replace_editor":
        return _EDITOR_COMMANDS.get(text_of(mapping_of(arguments).get("command")), "other")
    return _CATEGORIES.get(plain_name(tool), "other")


def path_of(arguments: Record) -> str | None:
    return first_text(arguments, "file_path", "filePath", "path", "absolute_path", "notebook_path", "target_file")


def command_of(arguments: Record) -> str | None:
    """Return the command as it would be typed, without the `bash -lc` that some vendors put around it."""
    given = arguments.get("command", arguments.get("cmd"))
    if not isinstance(given, list):
        return text_of(given) or None
    words = [str(word) for word in given]
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc", "-Command") else shlex.join(words)


def patch_of(arguments: Any) -> str | None:
    """Return the `*** Begin Patch` text that is a call's argument, or one of them."""
    fields = mapping_of(arguments)
    patch = text_of(arguments) or first_text(fields, "input", "patch", "patchText") or ""
    match fields.get("command"):
        case ["apply_patch" | "applypatch", str(patch)]:
            pass
    return patch if PATCH_START in patch else None


def intended_edits(tool: str, arguments: Any, folder: str | None, original: str | None = None) -> list[Edit]:
    """Return what an edit tool changes if it succeeds. `original` is the file's text before, if that is known."""
    if patch := patch_of(arguments):
        return patch_edits(patch, folder)
    fields = mapping_of(arguments)
    if not (given := path_of(fields)):
        return []
    path = absolute(given, folder)
    if plain_name(tool).startswith("delete"):
        return [Edit(path, "delete", original)]
    if (content := first_text(fields, "content", "contents", "file_text")) is not None:
        return [whole_file_edit(path, content, original)]
    edits = []
    for step in mappings_of(fields.get("edits")) or [fields]:
        old = first_text(step, "old_string", "oldString", "old_str")
        new = first_text(step, "new_string", "newString", "new_str", "new_source", "insert_text")
        if old is None or new is None:
            edits.append(Edit(path, "update", old, new, fragment=True))
            continue
        everywhere = any(step.get(key) for key in ("replace_all", "replaceAll", "allow_multiple"))
        edits += replacement_edits(path, old, new, original, everywhere=everywhere)
        original = original and original.replace(old, new, -1 if everywhere else 1)
    return edits


class PlanTracker:
    """An agent's list of steps, which some tools replace and others amend."""

    def __init__(self) -> None:
        self._steps: dict[str, Record] = {}

    def update(self, tool: str, arguments: Record) -> Record | None:
        """Return the plan after a call, as `steps` or as free `text`."""
        if prose := first_text(arguments, "plan", "todos"):
            return {"text": prose}
        if plain_name(tool) == "taskcreate":
            listed = [{**arguments, "id": len(self._steps) + 1}]
        elif plain_name(tool) == "taskupdate":
            task = arguments.get("taskId")
            listed = [{**arguments, "id": task}] if str(task) in self._steps else []
        else:
            listed = mappings_of(arguments.get("todos", arguments.get("plan")))
            if listed and not arguments.get("merge"):
                self._steps.clear()
        for number, given in enumerate(listed):
            key = str(given.get("id", number))
            step = self._steps.get(key, {"text": "", "status": "pending"})
            title = None if "taskId" in given else first_text(given, "content", "step", "subject", "description")
            status = text_of(given.get("status")).replace("deleted", "cancelled")
            self._steps[key] = {"text": title or step["text"], "status": status or step["status"]}
        return {"steps": list(self._steps.values())} if listed else None
