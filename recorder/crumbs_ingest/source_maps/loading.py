"""Finds the map of a built file, reads it, and checks that it was made for that file."""

import base64
import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote, unquote_to_bytes, urlsplit

from crumbs_ingest.source_maps.project import MAPS, Project

if TYPE_CHECKING:
    from symbolic.sourcemap import SourceMapView

MAX_BYTES = 64 * 2**20
_REFERENCE = re.compile(rb"(?://|/\*)[#@] ?sourceMappingURL=([^\s'\"`*]++)\s*+(?:\*/\s*+)?(?://[^\n]*+\s*+)*+")
_LINE_END = re.compile("\r\n|[\n\r\u2028\u2029]")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_TOKENS_CHECKED = 400
_LAST_TOKENS = 60
_MISFITS_ALLOWED = 0.15
"""Turbopack's own maps have some."""
_SECONDS_PER_BUILD = 300
_LONG_LINE = 200


class Unmapped(Exception):
    """Why a frame stays as it is. The text continues a sentence about the built file, and quotes nothing of it."""


class NoMap(Unmapped):
    """The file names no map and has none beside it, as is right for one that was not built."""

    def __init__(self, is_minified: bool) -> None:
        super().__init__("has no source map")
        self.is_minified = is_minified


class MissingMap(Unmapped):
    """The file names a map that is not there."""


class SourceMap(NamedTuple):
    view: "SourceMapView"
    path: Path
    """The map's file, which for an inline map is the built file."""
    size: int
    changed: float


def read(path: Path, what: str = "is") -> bytes:
    """Raises `Unmapped`."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Unmapped(f"{what} larger than {MAX_BYTES >> 20} MB")
        return path.read_bytes()
    except OSError as error:
        raise Unmapped(f"{what} not readable") from error


def load_map(project: Project, script: Path, code: bytes) -> SourceMap:
    """Raises `Unmapped`."""
    code, reference = _split(code)
    if reference.startswith("data:"):
        path, content = script, _inline(reference)
    else:
        path = _map_file(project, script, reference, code)
        content = read(path, "has a source map that is")
    view = _parse(content)
    changed = path.stat().st_mtime
    is_left_over = not reference and changed < script.stat().st_mtime - _SECONDS_PER_BUILD
    if is_left_over or not _fits(view, code):
        raise Unmapped("has a source map from another build")
    return SourceMap(view, path, len(content), changed)


def _split(code: bytes) -> tuple[bytes, str]:
    """The code, and the URL in its closing comment. A comment that more code follows is a bundled library's."""
    at = code.rfind(b"sourceMappingURL=")
    start = max(code.rfind(b"//", max(0, at - 4), at), code.rfind(b"/*", max(0, at - 4), at)) if at > 0 else -1
    match = _REFERENCE.fullmatch(code, start) if start >= 0 else None
    return (code[:start], match[1].decode(errors="replace")) if match else (code, "")


def _inline(url: str) -> bytes:
    header, _, content = url.partition(",")
    try:
        return base64.b64decode(content + "==") if header.endswith(";base64") else unquote_to_bytes(content)
    except ValueError as error:
        raise Unmapped("has an inline source map that is not valid base64") from error


def _map_file(project: Project, script: Path, reference: str, code: bytes) -> Path:
    """A map that is named by its address on a server is looked for beside the script."""
    try:
        named = unquote(urlsplit(reference).path)
    except ValueError:
        named = ""
    for name in (named, named.rpartition("/")[2], f"{script.name}.map"):
        if name and (path := project.file(script.parent / name, MAPS)):
            return path
    if reference:
        raise MissingMap("names a source map that is missing, or is no .map file in the project")
    raise NoMap(is_minified=".min." in script.name or len(code) > _LONG_LINE * (code.strip().count(b"\n") + 1))


def _parse(content: bytes) -> "SourceMapView":
    from symbolic.exceptions import SymbolicError  # slow to import, and most programs have no map
    from symbolic.sourcemap import SourceMapView

    try:
        view = SourceMapView.from_json_bytes(content.removeprefix(b"\xef\xbb\xbf"))
    except SymbolicError as error:
        fault = "is not valid JSON, or is cut short" if "json" in str(error).lower() else "has invalid mappings"
        raise Unmapped(f"has a source map that {fault}") from error
    if not len(view):
        raise NoMap(is_minified=False)  # as for a file that held only types
    return view


def _fits(view: "SourceMapView", code: bytes) -> bool:
    """The mappings of another build point past the ends of lines and into the middle of words."""
    # Columns count UTF-16 units.
    lines = _LINE_END.split(_ASTRAL.sub("  ", code.decode("utf-8-sig", errors="replace")))
    count = len(view)
    # An edit moves what comes after it, so the last mappings are also judged alone.
    for places in (range(0, count, max(1, count // _TOKENS_CHECKED)), range(max(0, count - _LAST_TOKENS), count)):
        tokens = [token for at in places if (token := view[at]).src]
        misfits = sum(not _is_boundary(lines, token.dst_line, token.dst_col) for token in tokens)
        if misfits > 1 + _MISFITS_ALLOWED * len(tokens):
            return False
    return True


def _is_boundary(lines: list[str], line: int, column: int) -> bool:
    if line >= len(lines) or column > len(lines[line]) + 1:
        return False
    pair = lines[line][max(0, column - 1) : column + 1]
    return len(pair) < 2 or not pair.isalpha()
