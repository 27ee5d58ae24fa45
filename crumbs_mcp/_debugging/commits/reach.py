"""The code that a run reached: the functions that it ran, and the constants, classes and files that those use."""

import re
from collections.abc import Iterator
from functools import cached_property
from posixpath import basename, splitext

from crumbs_core.model.event import text_of
from crumbs_core.model.naming import own_frames
from crumbs_mcp._debugging.commits.definitions import Definition, definitions, enclosing
from crumbs_mcp._runs.repository import Repository
from crumbs_mcp._runs.run import Run

_MAX_FILES = 60
_SETTINGS = re.compile(r"\.(?:toml|ya?ml|json|ini|cfg|conf|env|properties)$")
_TOOLING = re.compile(r"(?:^|/)(?:(?:pyproject|package|setup|tox)\.\w+$|tests?/|\.(?!env))|\block\.\w+$")
_KEY = re.compile(r"""\s*(?:export |- )?["']?(?:\w+\.)*([\w-]{3,})["']?\s*[=:]""")


class Reach:
    """Not every run is watched, so what its peers ran stands in for it, together with its own frames and callers."""

    def __init__(self, repository: Repository, commit: str, run: Run, peers: list[Run]) -> None:
        self._repository, self._commit = repository, commit
        watched = [run] if run.operation.mapping("code") else peers
        self.ran: dict[str, set[str]] = {}
        for other in watched:
            for path, names in other.operation.mapping("code").items():
                for name in names if isinstance(names, list) else ():
                    self.ran.setdefault(path, set()).add(str(name).partition(".<locals>")[0])
        self._watched_itself = watched == [run]
        for path, line in dict.fromkeys(places(run)):
            if len(self.ran) < _MAX_FILES and not path.startswith("/"):
                self.ran.setdefault(path, set()).update(filter(None, [enclosing(self._parts(path), line)]))

    def holds(self, path: str, name: str, definition: Definition) -> bool:
        """Whether a part of a Python file is reached."""
        ran = self.ran.get(path, set())
        if name in ran or any(function.startswith(f"{name}.") for function in ran):
            return True
        # A function that is only named may lie on a branch that was not taken.
        if definition.is_function and self._watched_itself:
            return False
        return any(name.rpartition(".")[2] in self._uses[user] for user in self._users(path))

    def may_hold(self, path: str) -> bool:
        """Whether a file is worth reading."""
        return bool(self._users(path)) if path.endswith(".py") else self.holds_file(path) or is_settings(path)

    def names_key(self, line: str) -> bool:
        """Whether reached code uses the key that a line of a settings file sets."""
        key = _KEY.match(line)
        return key is not None and any(key[1].lower() in map(str.lower, uses) for uses in self._uses.values())

    def holds_file(self, path: str) -> bool:
        """Whether a file that is not Python is reached: it has a frame, or reached code names it."""
        return path in self.ran or any(basename(path) in uses for uses in self._uses.values())

    def _users(self, path: str) -> list[str]:
        """The files with code that ran which are this module, or name it."""
        module = splitext(basename(path.removesuffix("/__init__.py")))[0]
        return [user for user in self._uses if user == path or module in self._repository.file(self._commit, user)]

    @cached_property
    def _uses(self) -> dict[str, set[str]]:
        """For each file with code that ran, the names in that code and in the constants and classes that it uses."""
        found = {}
        for path, ran in list(self.ran.items())[:_MAX_FILES]:
            parts = self._parts(path)
            uses = {use for name in ran if name in parts for use in parts[name].uses}
            for _ in range(3):
                uses |= {u for name in uses if name in parts and not parts[name].is_function for u in parts[name].uses}
            found[path] = uses
        return found

    def _parts(self, path: str) -> dict[str, Definition]:
        return (path.endswith(".py") and definitions(self._repository.file(self._commit, path))) or {}


def is_settings(path: str) -> bool:
    """Whether a file may hold the application's settings, as against those of its tools."""
    return _SETTINGS.search(path) is not None and _TOOLING.search(path) is None


def places(run: Run) -> Iterator[tuple[str, int]]:
    """The lines that are known to have run: first those of its exceptions, from the innermost."""
    yield from crash_places(run)
    for event in run.events:
        path, _, line = event.text("caller").rpartition(":")
        if path and line.isdecimal() and len(line) < 9:
            yield path, int(line)


def crash_places(run: Run) -> Iterator[tuple[str, int]]:
    for event in run.of_kind("exception"):
        for thrown in (event.data, *event.mappings("chain")):
            for frame in own_frames(thrown):
                if frame.get("in_app") is not False and type(frame.get("line")) is int:
                    yield text_of(frame.get("file")), frame["line"]
