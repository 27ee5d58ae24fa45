"""Which of the project's files a map means by a name in its `sources`, and what that file held when it was built."""

import os
import posixpath
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from crumbs_ingest.source_maps.loading import SourceMap, Unmapped, read
from crumbs_ingest.source_maps.project import SOURCES, Project, has_suffix

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]{1,30}):/+")
_LAYER = re.compile(r"^(?:\[project\]/|\([a-z-]+\)/(?=\.))")
_BUNDLER_CODE = re.compile(
    r"(?:^|/)(?:\(?webpack\)?/(?:bootstrap|runtime|before-|after-|startup)|\[(?:turbopack|next)\]/)"
)
_INSTALLED = "node_modules/"
_SECONDS_PER_CHECKOUT = 2


class Generated(Exception):
    """The place is in code that the bundler wrote or brought, which has no file here."""


class Original(NamedTuple):
    file: str
    in_app: bool
    text: str | None


def find_original(project: Project, source_map: SourceMap, name: str, content: str | None) -> Original:
    """`content` is the map's own copy of the file. Raises `Unmapped` or `Generated`."""
    name = name.replace("\\", "/").partition("?")[0]
    scheme = _SCHEME.match(name)
    path = _LAYER.sub("", unquote(name[scheme.end() :]) if scheme else name)
    is_source = has_suffix(posixpath.basename(path), SOURCES)
    if _INSTALLED in path:
        return Original(_INSTALLED + path.rpartition(_INSTALLED)[2], False, content if is_source else None)
    if _BUNDLER_CODE.search(path) or "." not in posixpath.basename(path):
        raise Generated
    if not is_source:
        raise Unmapped("maps to something that is no source file")
    places = _places(project, source_map.path.parent, path, scheme[1] if scheme else "")
    if file := _choose(project, places, content, source_map.changed):
        is_unchanged = file.stat().st_mtime <= source_map.changed + _SECONDS_PER_CHECKOUT
        return Original(project.name(file), True, content or (_text(file) if is_unchanged else None))
    # The source is gone, or was never deployed.
    if content and not scheme and places[0].is_relative_to(project.root) and not os.path.lexists(places[0]):
        return Original(project.name(places[0]), True, content)
    if scheme and path.startswith("../"):  # a library's own map, which the bundler has merged into this one
        raise Generated
    raise Unmapped("maps to a source that the project does not have")


def _places(project: Project, folder: Path, path: str, scheme: str) -> list[Path]:
    """Where the file may be. A bundler's URL starts from a folder that the map does not name."""
    if scheme == "file" or (path.startswith("/") and not scheme):
        exact = Path("/", path)
    else:
        exact = Path(os.path.normpath(folder / path))
    if scheme in ("", "file"):
        for place in (exact, Path(unquote(str(exact)))):
            if os.path.lexists(place) and place.is_relative_to(project.root):
                return [place]
    parts = path.lstrip("/").split("/")
    # webpack puts the package's name first, which may have a scope.
    names = ["/".join(parts[at:]) for at in range(min(3, len(parts)) if scheme == "webpack" else 1)]
    if "." in parts and scheme == "webpack":
        names = ["/".join(parts[parts.index(".") :])]
    elif not scheme and path.startswith("../"):  # the build was copied to where it is served
        names = ["/".join(part for part in parts if part != "..")]
    tops = [top for top in (folder, *folder.parents) if top.is_relative_to(project.root)]
    return [exact, *(Path(os.path.normpath(top / name)) for top in tops for name in names)]


def _choose(project: Project, places: list[Path], content: str | None, built: float) -> Path | None:
    """A file that differs from the map's copy is another file, unless it has been edited since the build."""
    files = list(dict.fromkeys(file for place in places if (file := project.file(place, SOURCES))))
    if content:
        if same := [file for file in files if _text(file).splitlines() == content.removeprefix("\ufeff").splitlines()]:
            return same[0]
        files = [file for file in files if file.stat().st_mtime > built]
    if len(files) > 1:
        raise Unmapped("maps to a name that several files have")
    return files[0] if files else None


def _text(file: Path) -> str:
    return read(file, "maps to a file that is").decode("utf-8-sig", errors="replace")
