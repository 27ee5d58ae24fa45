"""The JavaScript that a run may have reached: the statements at its known lines, and all that those name."""

import posixpath
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from crumbs_mcp._debugging.commits.definitions import Definition, enclosing
from crumbs_mcp._debugging.commits.scripts import (
    DEFAULT_EXPORT,
    SCRIPT_SUFFIXES,
    imported_file,
    is_script,
    script_definitions,
    words,
)

_MAX_FILES, _MAX_DEFINITIONS = 60, 1000
_RENAMED = re.compile(r"(?<![\w$])([\w$]+)(?: as |: )([\w$]+)")
_PROPERTY = re.compile(r"""["']?([\w$]+)["']?:""")
_WITH_PATH = re.compile(r"""\(["'`][/*]""")
_KEYWORDS = frozenset(("import", "export", "from", "as", "type", "const", "let", "var", "require", "await"))


class ScriptReach:
    """`read` gives a file's text, and `list_files` the paths in the project. Neither is called without a script."""

    def __init__(
        self, places: Iterable[tuple[str, int]], read: Callable[[str], str], list_files: Callable[[], list[str]]
    ) -> None:
        self._read, self._list_files = read, list_files
        self.reached: dict[str, dict[str, Definition]] = {}
        self._asked: set[tuple[str, frozenset[str]]] = set()
        pending = deque(
            (path, name)
            for path, line in places
            if is_script(path) and (name := enclosing(script_definitions(read(path)), line))
        )
        for _ in range(_MAX_DEFINITIONS):
            if not pending:
                break
            path, name = pending.popleft()
            self.reached.setdefault(path, {})[name] = definition = script_definitions(read(path))[name]
            named = dict.fromkeys([*self._named(path, definition.uses), *self._alterations(path, name)])
            pending += [one for one in named if one[1] not in self.reached.get(one[0], ()) and one not in pending]

    def names(self, word: str) -> bool:
        """Whether reached code has a word. As the value of a property, it counts only if that is used elsewhere."""
        found = [definition for definitions in self.reached.values() for definition in definitions.values()]
        for definition in (one for one in found if word in one.uses):
            for line in (line for line in definition.syntax.split("\n") if word in words(line)):
                key = None if definition.is_function else _PROPERTY.match(line)
                if not key or any(key[1] in other.uses for other in found if other is not definition):
                    return True
        return False

    def _named(self, path: str, used: frozenset[str], *, imported: bool = False) -> Iterator[tuple[str, str]]:
        """Yield the definitions that some words stand for in a file, also through its imports."""
        files = {file for file, _ in self._asked} | {path}
        if (path, used) in self._asked or len(files) > _MAX_FILES:
            return
        self._asked.add((path, used))
        defined = script_definitions(self._read(path))
        own = [name for name, one in defined.items() if name in used - {DEFAULT_EXPORT} and not imported_file(one)]
        yield from ((path, name) for name in own)
        if imported and DEFAULT_EXPORT in defined and (DEFAULT_EXPORT in used or not own):
            yield path, DEFAULT_EXPORT
        for definition in defined.values():
            specifier = imported_file(definition)
            bindings = definition.syntax.rpartition(specifier)[0] if specifier else ""
            passes_all = imported and bindings.startswith("export *")
            if specifier and (passes_all or used & (words(bindings) - _KEYWORDS)):
                renamed = {old for old, new in _RENAMED.findall(bindings) if new in used}
                if target := self._resolve(path, specifier):
                    yield from self._named(target, used | renamed, imported=True)

    def _alterations(self, path: str, name: str) -> Iterator[tuple[str, str]]:
        """Yield the statements such as `app.use(cors())` or `rates.set(...)`. One with a path is another route's."""
        for other in script_definitions(self._read(path)):
            if other.startswith(f"{name}.") and not _WITH_PATH.search(other):
                yield path, other

    def _resolve(self, importer: str, specifier: str) -> str | None:
        """An alias such as `@/lib/money` is taken for the one file whose path ends that way."""
        stem = posixpath.splitext(specifier)[0] if is_script(specifier) else specifier
        if stem.startswith("."):
            stem = posixpath.normpath(posixpath.join(posixpath.dirname(importer), stem))
        elif not stem.startswith(("@/", "~/", "#")):
            return None
        is_alias = not specifier.startswith(".")
        stem = stem.lstrip("@~#/") if is_alias else stem
        endings = tuple(f"/{stem}{index}{suffix}" for index in ("", "/index") for suffix in SCRIPT_SUFFIXES)
        found = [file for file in self._list_files() if f"/{file}".endswith(endings)]
        if is_alias:
            return found[0] if len(found) == 1 else None
        return next((ending[1:] for ending in endings if ending[1:] in found), None)
