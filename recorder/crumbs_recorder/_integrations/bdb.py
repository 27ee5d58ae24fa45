"""A debugger that is built on `bdb`, such as pdb, steps over the recorder and into the function that it wraps."""

from __future__ import annotations

from types import FrameType
from typing import Any

from crumbs_recorder._core.frames import locate
from crumbs_recorder._loader import FILE_PREFIX
from crumbs_recorder._patching.hooks import patch


def install(bdb: Any) -> None:
    @patch(bdb.Bdb, "stop_here")
    def stop_here(original: Any, debugger: Any, frame: FrameType) -> Any:
        return original(debugger, frame) and not _works_for_recorder(frame)


def _works_for_recorder(frame: FrameType) -> bool:
    """Whether a frame is the recorder's, or that of a library which the recorder uses rather than wraps."""
    callee: FrameType | None = None
    caller: FrameType | None = frame
    while caller and not caller.f_code.co_filename.startswith(FILE_PREFIX):
        if locate(caller.f_code.co_filename)[1]:
            return False
        callee, caller = caller, caller.f_back
    if caller is None:
        return False
    return callee is None or "original" not in caller.f_code.co_varnames + caller.f_code.co_freevars
