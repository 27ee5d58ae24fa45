"""The calls of a coding run, and what they did to files."""

import posixpath
from collections.abc import Iterator
from functools import cached_property

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_mcp._coding_agents.trail.calls import Action
from crumbs_mcp._coding_agents.trail.changes import Change, FileChanges
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.conversation import is_coding_run, results_by_call


def trail_of(case: Case) -> "Trail | None":
    """For `Case.derived`."""
    return Trail(case.bundle) if is_coding_run(case.bundle) else None


class Trail:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.project = (bundle.overview.project or "").replace("\\", "/").rstrip("/")
        self.place = {event: place for place, event in enumerate(bundle.events)}
        self.calls = _calls(bundle)
        self.files: dict[str, FileChanges] = {}
        self.changes: dict[Event, Change] = {}
        for call in self.calls:
            for edit in call.edits:
                self._edit(edit)
            if call.passed:
                self._follow_shell(call)

    @cached_property
    def messages(self) -> list[Event]:
        """What the agent said."""
        return [m for m in self.bundle.of_kind("message") if (m.text("role") or m.name) == "assistant"]

    def checks(self, purpose: str, before: Event | None = None) -> list[Action]:
        """The runs of tests or builds that were not denied."""
        return [call for call in self.between(None, before) if call.purpose == purpose and not call.denied]

    def between(self, after: Event | None, before: Event | None) -> list[Action]:
        start, end = self.place[after] if after else -1, self.place[before] if before else len(self.place)
        return [call for call in self.calls if start < self.place[call.event] < end]

    def relative(self, path: str) -> str:
        """A path as seen from the project's folder, if it lies in it."""
        path = path.replace("\\", "/")
        return path.removeprefix(f"{self.project}/") if self.project else path

    def path_of(self, edit: Event) -> str:
        return self.relative(edit.text("path") or edit.name)

    def _edit(self, edit: Event) -> None:
        path, old = self.path_of(edit), self.relative(edit.text("old_path"))
        if old and old != path:
            moved = self.files.pop(old) if old in self.files else self.files.get(path, FileChanges(path))
            self.files[path] = moved
            moved.path, moved.moved_from = path, moved.moved_from or old
        self.changes[edit] = self.files.setdefault(path, FileChanges(path)).apply(edit)

    def _follow_shell(self, call: Action) -> None:
        """Agents also undo their edits with `rm` and git."""
        folder = call.event.text("cwd").replace("\\", "/") or self.project
        for program, *words in (command.words for command in call.commands if command.words):
            named = [posixpath.normpath(posixpath.join(folder, word)) for word in words if not word.startswith("-")]
            action = words[0] if program == "git" and words else None
            if program == "cd" and named:
                folder = named[0]
            elif program == "rm" or (action == "rm" and "--cached" not in words):
                for file in self._under(call, named):
                    file.delete(call.event)
            elif action == "commit":
                for file in self.files.values():
                    file.commit()
            elif action == "reset" and "--hard" in words:
                self._discard(call, [self.project or "."])
            elif action in ("checkout", "restore") and {"--staged", "-S", "-b", "-B"}.isdisjoint(words):
                self._discard(call, named[1:])

    def _discard(self, call: Action, paths: list[str]) -> None:
        for file in self._under(call, paths):
            if not file.created:  # git leaves alone what it does not track
                file.discard(call.event)

    def _under(self, call: Action, paths: list[str]) -> Iterator[FileChanges]:
        """The files under some paths, but for those whose state after the call was recorded."""
        observed = {self.path_of(edit) for edit in call.edits if edit.data.get("observed")}
        for file in (file for file in self.files.values() if file.path not in observed):
            whole = posixpath.join(self.project, file.path) + "/"
            if any(path == "." or whole.startswith(f"{path}/") for path in paths):
                yield file


def _calls(bundle: Bundle) -> list[Action]:
    """An edit that was logged without a call stands as a call of its own."""
    results = results_by_call(bundle.events)
    calls = {event.id: Action(event, results.get(event.id)) for event in bundle.of_kind("tool.call")}
    for edit in bundle.of_kind("file.edit"):
        (calls.get(edit.parent or "") or calls.setdefault(edit.id, Action(edit, None))).edits.append(edit)
    return [calls[event.id] for event in bundle.events if event.id in calls]
