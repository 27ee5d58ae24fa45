"""The files that mapping may read. A page or a map can name any path, so each one is checked here."""

import os
import stat
import time
from collections import deque
from itertools import islice
from pathlib import Path

SCRIPTS = (".js", ".mjs", ".cjs")
SOURCES = (*SCRIPTS, ".jsx", ".ts", ".mts", ".cts", ".tsx", ".vue", ".svelte", ".astro", ".coffee")
MAPS = (".map",)

_MAX_ENTRIES = 100_000
_MAX_ENTRIES_PER_FOLDER = 10_000
_REST_PER_SEARCH = 10
"""After a search, so many times its duration passes before the next."""
_NOT_SEARCHED = frozenset(("node_modules", "bower_components", "site-packages", "__pycache__"))
_BUILD_FOLDERS = frozenset(
    ("dist", "build", "out", "static", "public", "assets", ".next", ".nuxt", ".output", ".svelte-kit", ".build")
)


class Project:
    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.realpath(root))
        self._scripts: dict[str, list[Path]] = {}
        self._next_search = 0.0

    def file(self, path: Path, suffixes: tuple[str, ...]) -> Path | None:
        """The real path of a regular file, if after all links it is in the project and has one of the suffixes."""
        try:
            real = Path(os.path.realpath(path))
            is_allowed = real.is_relative_to(self.root) and has_suffix(real.name, suffixes)
            return real if is_allowed and stat.S_ISREG(real.stat().st_mode) else None
        except (OSError, ValueError):
            return None

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def scripts(self) -> dict[str, list[Path]]:
        """The project's scripts by their file names, whether or not git ignores them."""
        if time.monotonic() >= self._next_search:
            began = time.thread_time()
            self._scripts = self._search()
            self._next_search = time.monotonic() + _REST_PER_SEARCH * (time.thread_time() - began)
        return self._scripts

    def _search(self) -> dict[str, list[Path]]:
        """Build folders come first, so that they are seen even where the project is too large to search whole."""
        found: dict[str, list[Path]] = {}
        waiting, left = deque([(str(self.root), False)]), _MAX_ENTRIES
        while waiting and left > 0:
            folder, is_built = waiting.popleft()
            entries = _entries(folder)
            left -= len(entries) + 1
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    if entry.name.endswith(SCRIPTS):
                        found.setdefault(entry.name, []).append(Path(entry.path))
                elif entry.name in _NOT_SEARCHED or (entry.name[0] == "." and entry.name not in _BUILD_FOLDERS):
                    continue
                elif is_built or entry.name in _BUILD_FOLDERS:
                    waiting.appendleft((entry.path, True))
                else:
                    waiting.append((entry.path, False))
        return found


def has_suffix(name: str, suffixes: tuple[str, ...]) -> bool:
    """A hidden file, such as `.env.js`, holds settings and is never taken for code."""
    return name.endswith(suffixes) and not name.startswith(".")


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(islice(entries, _MAX_ENTRIES_PER_FOLDER))
    except OSError:
        return []
