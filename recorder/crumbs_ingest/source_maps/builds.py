"""Which file on the disk is the script that ran. Where that is in doubt, none is."""

import hashlib
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from crumbs_ingest.source_maps.loading import NoMap, SourceMap, Unmapped, load_map, read
from crumbs_ingest.source_maps.project import SCRIPTS, SOURCES, Project

_HASHED_NAME = re.compile(
    r"(?:^|[.-])(?=[\w-]{0,63}[0-9A-Z])(?![A-Z]?[a-z]+[0-9]*\.)[\w-]{8,64}(?:\.chunk|\.min)?\.m?js$"
)
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_MAX_NAMESAKES = 50
_MAX_KEPT_BYTES = 128 * 2**20
_MAX_KEPT = 2000
_CLOCK_SECONDS = 0.05


class Rebuilt(Unmapped):
    def __init__(self) -> None:
        super().__init__("was built again after it was loaded")


class Script(NamedTuple):
    """What a recorder knows of a script that ran."""

    file: str
    """A path from the project's root or, with `origin`, a URL."""
    origin: str | None = None
    """That of the page which loaded it."""
    sha256: str = ""
    """The beginning of its hash."""
    size: int = 0
    loaded: float = 0.0
    """A time, in seconds since the epoch, at which the file was as it ran unless it has changed since."""


class Build(NamedTuple):
    path: Path
    sha256: str
    source_map: SourceMap | Unmapped


class Builds:
    """Keeps the maps that were used last."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._kept: dict[tuple[object, ...], Build] = {}

    def find(self, script: Script) -> list[Build]:
        """The script's file and its copies. There is none for a script from elsewhere. Raises `Unmapped`."""
        return self._of_node(script) if script.origin is None else self._of_page(script)

    def _of_node(self, script: Script) -> list[Build]:
        named = self._project.root / script.file
        for build in self._kept.values() if script.sha256 else ():  # it outlasts a new build
            if (
                build.sha256.startswith(script.sha256)
                and build.path == named
                and isinstance(build.source_map, SourceMap)
            ):
                return [build]
        if not (path := self._project.file(named, SCRIPTS)):
            return []
        build = self._load(path)
        if not (build.sha256.startswith(script.sha256) if script.sha256 else _is_unchanged(path, script)):
            raise Rebuilt
        return [build]

    def _of_page(self, script: Script) -> list[Build]:
        url = urlsplit(script.file)
        parts = unquote(url.path).split("/")
        is_hashed = bool(_HASHED_NAME.search(parts[-1]))
        is_local = f"{url.scheme}://{url.netloc}" == script.origin or url.hostname in _LOOPBACK
        if parts[-1].endswith(SOURCES) and not parts[-1].endswith(SCRIPTS):
            raise Unmapped("was compiled as it was served, so the source's line may be another")
        if not parts[-1].endswith(SCRIPTS) or not (is_local or is_hashed or script.size):
            return []
        named = self._project.scripts().get(parts[-1], [])
        paths = list(dict.fromkeys(path for one in named if (path := self._project.file(one, SCRIPTS))))
        if script.size and paths:
            paths = [path for path in paths if path.stat().st_size == script.size]
            if not paths and is_local:
                raise Unmapped("differs from the project's file of that name")
        if len(paths) > _MAX_NAMESAKES:
            raise Unmapped("could be any of several files in the project")
        builds = [self._load(path) for path in paths]
        if script.size and _differ(builds):
            longest = max(_shared_ending(path, parts) for path in paths)
            builds = [build for build in builds if _shared_ending(build.path, parts) == longest]
        if _differ(builds):
            raise Unmapped("could be any of several files in the project")
        if builds and not (is_hashed and script.size) and not any(_is_unchanged(one.path, script) for one in builds):
            raise Rebuilt
        return builds

    def _load(self, path: Path) -> Build:
        key = (path, _version(path), _version(path.with_name(f"{path.name}.map")))
        build = self._kept.pop(key, None) or self._read(path)
        self._kept[key] = build
        while len(self._kept) > _MAX_KEPT or sum(map(_size, self._kept.values())) > _MAX_KEPT_BYTES:
            del self._kept[next(iter(self._kept))]
        return build

    def _read(self, path: Path) -> Build:
        code = read(path)
        sha256 = hashlib.sha256(code).hexdigest()
        try:
            return Build(path, sha256, load_map(self._project, path, code))
        except Unmapped as reason:  # a copy, since the traceback holds the files' contents
            return Build(
                path, sha256, NoMap(reason.is_minified) if isinstance(reason, NoMap) else Unmapped(str(reason))
            )


def _version(path: Path) -> tuple[int, int] | None:
    try:
        status = path.lstat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def _size(build: Build) -> int:
    return build.source_map.size if isinstance(build.source_map, SourceMap) else 0


def _is_unchanged(path: Path, script: Script) -> bool:
    return path.stat().st_mtime <= script.loaded + _CLOCK_SECONDS


def _differ(builds: list[Build]) -> bool:
    return len({build.sha256 for build in builds}) > 1


def _shared_ending(path: Path, parts: list[str]) -> int:
    pairs = zip(reversed(path.parts), reversed(parts), strict=False)
    return next((at for at, (ours, theirs) in enumerate(pairs) if ours != theirs), len(parts))
