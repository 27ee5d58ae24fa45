"""The code that a run reached: the functions that it ran, and the constants, classes and files that those use."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from posixpath import basename, splitext

from crumbs_core.model.kinds import ExceptionEvent, Work
from crumbs_mcp._debugging.commits.definitions import Definition, definitions, enclosing
from crumbs_mcp._debugging.commits.script_reach import ScriptReach
from crumbs_mcp._findings.code import CodeLocation
from crumbs_mcp._runs.repository import Repository
from crumbs_mcp._runs.run import Run

_MAX_FILES = 60
_INDIRECTIONS = 3
_SETTINGS = re.compile(r"\.(?:toml|ya?ml|json|ini|cfg|conf|env|properties)$")
_TOOLING = re.compile(r"(?:^|/)(?:(?:pyproject|package|setup|tox)\.\w+$|tests?/|\.(?!env))|\block\.\w+$")
_KEY = re.compile(r"""\s*(?:export |- )?["']?(?:\w+\.)*([\w-]{3,})["']?\s*[=:]""")


class Reach:
    """The code that a run reached.

    Not every run records the functions that it ran. For one that does not, those of its baseline stand in, together
    with the lines of its own exceptions and events. `edited` has the texts of the files with uncommitted changes.
    """

    def __init__(
        self, repository: Repository, commit: str, run: Run, baseline: list[Run], edited: dict[str, str]
    ) -> None:
        self._repository, self._commit = repository, commit
        recorded = [run] if Work.code.of(run.operation) else baseline
        self.ran: dict[str, set[str]] = {}
        for other in recorded:
            for path, names in Work.code.of(other.operation).items():
                if names and isinstance(names, list):
                    self.ran.setdefault(path, set()).update(str(name).partition(".<locals>")[0] for name in names)
        self._is_exact = recorded == [run]
        places = [(path, line) for path, line in dict.fromkeys(_known_places(run)) if not path.startswith("/")]
        self.scripts = ScriptReach(
            [] if self._is_exact else places,
            lambda path: edited[path] if path in edited else repository.file(commit, path),
            cache(lambda: [*repository.paths(commit), *edited]),
        )
        for path, line in places:
            if len(self.ran) < _MAX_FILES and path not in self.scripts.reached:
                self.ran.setdefault(path, set()).update(filter(None, [enclosing(self._definitions(path), line)]))

    def holds(self, path: str, name: str, definition: Definition) -> bool:
        """Whether a part of a Python file is reached."""
        ran = self.ran.get(path, set())
        if name in ran or any(function.startswith(f"{name}.") for function in ran):
            return True
        # A function that is only named may lie on a branch that was not taken.
        if definition.is_function and self._is_exact:
            return False
        return any(name.rpartition(".")[2] in self._uses[user] for user in self._users(path))

    def may_hold(self, path: str) -> bool:
        """Whether a file is worth reading."""
        if path.endswith(".py"):
            return bool(self._users(path))
        return path in self.scripts.reached or self.holds_file(path) or is_settings(path)

    def names_key(self, line: str) -> bool:
        """Whether reached code uses the key that a line of a settings file sets."""
        key = _KEY.match(line)
        if key is None:
            return False
        return any(key[1].lower() in map(str.lower, uses) for uses in self._uses.values()) or self.scripts.names(key[1])

    def holds_file(self, path: str) -> bool:
        """Whether a file that is not Python is reached: it has a frame, or reached code names it."""
        return path in self.ran or any(basename(path) in uses for uses in self._uses.values())

    def _users(self, path: str) -> list[str]:
        """Return the files with code that ran that either are this module or name it."""
        module = splitext(basename(path.removesuffix("/__init__.py")))[0]
        return [user for user in self._uses if user == path or module in self._repository.file(self._commit, user)]

    @cached_property
    def _uses(self) -> dict[str, set[str]]:
        """For each file with code that ran, the names in that code and in the constants and classes that it uses."""
        found = {}
        for path, ran in list(self.ran.items())[:_MAX_FILES]:
            defined = self._definitions(path)
            uses = {use for name in ran & defined.keys() for use in defined[name].uses}
            for _ in range(_INDIRECTIONS):
                used = [defined[name] for name in uses & defined.keys()]
                uses.update(*(definition.uses for definition in used if not definition.is_function))
            found[path] = uses
        return found

    def _definitions(self, path: str) -> dict[str, Definition]:
        if not path.endswith(".py"):
            return {}
        return definitions(self._repository.file(self._commit, path)) or {}


def is_settings(path: str) -> bool:
    """Whether a file may hold the application's settings, as opposed to those of its tools."""
    return _SETTINGS.search(path) is not None and _TOOLING.search(path) is None


def _known_places(run: Run) -> Iterator[tuple[str, int]]:
    """Yield the lines that are known to have run: those of its exceptions, and then those that made its events."""
    yield from crash_places(run)
    for event in (run.operation, *run.events):
        if (caller := CodeLocation.of_caller(event)) and caller.line:
            yield caller.file, caller.line


def crash_places(run: Run) -> Iterator[tuple[str, int]]:
    """Yield the application's lines in the stacks of a run's exceptions, the innermost first."""
    for exception in run.of(ExceptionEvent):
        for thrown in (exception, *exception.chain):
            for frame in thrown.own_frames:
                if frame.in_app is not False and isinstance(frame.line, int):
                    yield frame.file, frame.line
