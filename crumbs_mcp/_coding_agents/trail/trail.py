"""The trail of a coding run: its actions in order, and what they did to files."""

import posixpath
from functools import cached_property

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import FileEdit, Message, ToolCall
from crumbs_mcp._coding_agents.trail.actions import Action
from crumbs_mcp._coding_agents.trail.commands import Purpose
from crumbs_mcp._coding_agents.trail.edit_fates import TrackedEdit, TrackedFile
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.conversation import is_coding_run, is_prompt, results_by_call

_DOCUMENTS = (".md", ".rst", ".txt", ".adoc", ".gitignore", "LICENSE")


def trail_of(case: Case) -> "Trail | None":
    """Return the trail of a case's bundle if that is a coding run. Call it through `Case.derived`."""
    return Trail(case.bundle.unbroken) if is_coding_run(case.bundle) else None


def project_of(bundle: Bundle) -> str:
    """Return a run's folder, with forward slashes."""
    return (bundle.overview.project or "").replace("\\", "/").rstrip("/")


class Trail:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.project = project_of(bundle)
        self.position = {event: position for position, event in enumerate(bundle.events)}
        self.actions = _actions(bundle)
        self.files: dict[str, TrackedFile] = {}
        self.edits: dict[FileEdit, TrackedEdit] = {}
        for action in self.actions:
            for edit in action.edits:
                self._apply_edit(edit)
            if action.passed:
                self._apply_commands(action)

    @cached_property
    def prompts(self) -> list[Message]:
        return [message for message in self.bundle.of(Message) if is_prompt(message)]

    @cached_property
    def replies(self) -> list[Message]:
        """What the agent said."""
        return [message for message in self.bundle.of(Message) if (message.role or message.name) == "assistant"]

    @cached_property
    def last_test_run(self) -> Action | None:
        runs = (action for action in reversed(self.actions) if action.purpose == Purpose.TEST and not action.denied)
        return next(runs, None)

    def between(self, after: Event | None, before: Event | None) -> list[Action]:
        start = self.position[after] if after else -1
        end = self.position[before] if before else len(self.position)
        return [action for action in self.actions if start < self.position[action.event] < end]

    def code_edits(self, after: Event, before: Event | None = None) -> list[FileEdit]:
        """Return the edits between two events that changed the project's code for good. Documents do not count."""
        files: dict[str, TrackedFile] = {}
        for action in self.between(after, before):
            for edit in action.edits:
                path = self.path_of(edit)
                outside_project = self.project and path.startswith(("/", "~"))
                if not path.endswith(_DOCUMENTS) and not outside_project:
                    files.setdefault(path, TrackedFile(path)).apply(edit)
        edits = [edit.event for file in files.values() if not file.unchanged for edit in file.edits]
        return [edit for edit in edits if not self.edits[edit].discarded_by]

    def relative(self, path: str) -> str:
        """Return a path as seen from the project's folder, if it lies in it."""
        path = path.replace("\\", "/")
        return path.removeprefix(f"{self.project}/") if self.project else path

    def path_of(self, edit: FileEdit) -> str:
        return self.relative(edit.path or edit.name)

    def paths_edited(self, actions: list[Action]) -> list[str]:
        return [self.path_of(edit) for action in actions for edit in action.edits]

    def _apply_edit(self, edit: FileEdit) -> None:
        path, old_path = self.path_of(edit), self.relative(edit.old_path)
        file = self.files.get(path) or TrackedFile(path)
        if old_path and old_path != path:
            file = self.files.pop(old_path, file)
            file.path, file.moved_from = path, file.moved_from or old_path
        self.files[path] = file
        self.edits[edit] = file.apply(edit)

    def _apply_commands(self, action: Action) -> None:
        """Follow `rm` and git, with which agents also undo their edits."""
        start = ToolCall.cwd.of(action.event).replace("\\", "/") or self.project
        for command in action.commands:
            folder = None if command.folder is None else posixpath.join(start, command.folder)
            match command.words:
                case ["rm", *arguments] | ["git", "rm", *arguments] if "--cached" not in arguments:
                    for file in self._files_under(action, _paths(arguments, folder)):
                        file.delete(action.event)
                case ["git", "commit", *_]:
                    for file in self.files.values():
                        file.commit()
                case ["git", "reset", *arguments] if "--hard" in arguments:
                    self._discard(action, [self.project or "."])
                case ["git", "checkout" | "restore", *arguments]:
                    if {"--staged", "-S", "-b", "-B"}.isdisjoint(arguments):
                        self._discard(action, _paths(arguments, folder))

    def _discard(self, action: Action, paths: list[str]) -> None:
        for file in self._files_under(action, paths):
            if not file.created:  # git leaves alone what it does not track
                file.discard(action.event)

    def _files_under(self, action: Action, paths: list[str]) -> list[TrackedFile]:
        """Return the edited files under some paths, except those whose state after the action was recorded."""
        observed = {self.path_of(edit) for edit in action.edits if edit.observed}

        def is_under(file: TrackedFile, path: str) -> bool:
            return path == "." or f"{posixpath.join(self.project, file.path)}/".startswith(f"{path}/")

        files = [file for file in self.files.values() if file.path not in observed]
        return [file for file in files if any(is_under(file, path) for path in paths)]


def _paths(arguments: list[str], folder: str | None) -> list[str]:
    """Resolve the arguments that are no options. In an unknown folder, only absolute paths can be told."""
    known = [word for word in arguments if not word.startswith("-") and (folder is not None or word.startswith("/"))]
    return [posixpath.normpath(posixpath.join(folder or "", word)) for word in known]


def _actions(bundle: Bundle) -> list[Action]:
    results = results_by_call(bundle.events)
    actions = {call.id: Action(call, results.get(call.id)) for call in bundle.of(ToolCall)}
    for edit in bundle.of(FileEdit):
        action = actions.get(edit.parent or "") or actions.setdefault(edit.id, Action(edit, None))
        action.edits.append(edit)
    return [actions[event.id] for event in bundle.events if event.id in actions]
