"""Which code is the application's own, and what its frames hold."""

from __future__ import annotations

import functools
import os
import re
import sys
from collections.abc import Container
from types import FrameType
from typing import Any

from crumbs_recorder._core.source import source_line
from crumbs_recorder._loader import FILE_PREFIX
from crumbs_recorder._shared import real
from crumbs_recorder._shared.hidden_fields import MASK
from crumbs_recorder._shared.settings import settings
from crumbs_recorder._shared.snapshot import CODE, LOCALS, plain_text, snapshot

_RECORDER = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_SCRIPTS = os.path.dirname(sys.executable)
_INSTALLED = re.compile(r".*/(?:site|dist)-packages/")
_CHECKED_OUT_BY_PIP = (f"{sys.prefix}/src/",) if sys.prefix not in (sys.base_prefix, os.getcwd()) else ()
_FOREIGN = frozenset(
    ("_vendor", "vendored", "_vendored", "third_party", "thirdparty", "node_modules", "__pypackages__", ".eggs")
) | {"debugpy", "pydev", "pydevd"}
_MAX_LOCALS = 40
_MAX_SOURCE = 1000
_MAX_STATEMENT_LINES = 6


@functools.lru_cache(maxsize=4096)
def locate(filename: str) -> tuple[str, bool]:
    """A source file's path as it is recorded, and whether it is the application's own."""
    filename = plain_text(filename)
    if filename.startswith("<"):
        return filename, filename in ("<string>", "<stdin>") and sys.argv[:1] in (["-c"], ["-"], [""])
    path = real.abspath(filename)
    if installed := _INSTALLED.match(path):
        recorded = path[installed.end() :]
        return recorded, _is_named(recorded, settings.in_app_include, anywhere=False) and not _is_excluded(recorded)
    if path.startswith((_RECORDER, _STANDARD_LIBRARY)):
        return path.removeprefix(_STANDARD_LIBRARY), False
    recorded = path.removeprefix(settings.root.rstrip(os.sep) + os.sep)
    is_own = _is_named(recorded, settings.in_app_include) or not _is_foreign(path, recorded)
    return recorded, is_own and not _is_excluded(recorded)


def _is_excluded(recorded: str) -> bool:
    return _is_named(recorded, settings.in_app_exclude)


def _is_named(recorded: str, names: list[str], anywhere: bool = True) -> bool:
    """Whether a file is, or lies in, one of some modules or folders."""
    path = f"/{recorded.removesuffix('.py')}/"
    places = (path.find(f"/{name.removesuffix('.py').strip('./').replace('.', '/')}/") for name in names)
    return any(place == 0 or (anywhere and place > 0) for place in places)


def _is_foreign(path: str, recorded: str) -> bool:
    """Whether a file outside `site-packages` is still a library's: vendored, in the environment, or a debugger's."""
    folders = recorded.split(os.sep)[:-1]
    if (
        path.rpartition(os.sep)[0] == _SCRIPTS
        or path.startswith(_CHECKED_OUT_BY_PIP)
        or not _FOREIGN.isdisjoint(folders)
    ):
        return True
    # A package named `vendor` may be a shop's own. A plain folder of that name holds other people's packages.
    above, vendor, _ = path.rpartition("/vendor/")
    return "vendor" in folders and not real.posix.access(f"{above}{vendor}__init__.py", real.posix.F_OK)


def is_recorder(frame: FrameType) -> bool:
    """Whether a frame is one of the recorder's wrappers, which no recorded stack shows."""
    return frame.f_code.co_filename.startswith(FILE_PREFIX)


def caller() -> str | None:
    """The application's innermost line on the current stack, as `path:line`."""
    frame: FrameType | None = real.getframe(1)
    while frame:
        path, own = locate(frame.f_code.co_filename)
        if own:
            return f"{path}:{frame.f_lineno}"
        frame = frame.f_back
    return None


def describe_frame(frame: FrameType, line: int, with_locals: bool, marked: Container[str]) -> dict[str, Any]:
    """A frame as an `exception` event holds it. `marked` has the variables that the application calls sensitive."""
    path, own = locate(frame.f_code.co_filename)
    described: dict[str, Any] = {"file": path, "line": line, "function": frame.f_code.co_name, "in_app": own}
    source = _statement(frame.f_code.co_filename, line or 0)
    if source:
        described["source"] = plain_text(source, _MAX_SOURCE)
    # Unlike pytest's `__tracebackhide__`, this mark is how error pages and error trackers are told to keep out.
    if with_locals and not (frame.f_locals.get("__traceback_hide__") or frame.f_globals.get("__traceback_hide__")):
        names = [
            (name, value)
            for name, value in list(frame.f_locals.items())
            if name.isidentifier() and not name.startswith("__") and not issubclass(type(value), CODE)
        ]
        names.sort(key=lambda item: item[0] not in source)  # those on the failing line are never the ones cut
        described["locals"] = {
            name: MASK if name in marked and value is not None else snapshot(value, LOCALS)
            for name, value in names[:_MAX_LOCALS]
        }
        if len(names) > _MAX_LOCALS:
            described["locals"]["<cut>"] = f"{len(names)} locals in all"
    return described


def _statement(filename: str, line: int) -> str:
    """A source line, with those after it while its brackets stay open."""
    text = ""
    for number in range(line, line + _MAX_STATEMENT_LINES):
        text = f"{text} {source_line(filename, number).strip()}".strip()
        if sum(map(text.count, "([{")) <= sum(map(text.count, ")]}")):
            break
    return text
