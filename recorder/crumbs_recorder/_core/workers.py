"""Tells a long-lived worker from a job that merely ends later than the request that started it.

Both have inherited that request's span. But a worker goes on to do the jobs of other requests, and these must not be
recorded as the first one's. What sets it apart is that it runs in a loop.
"""

from __future__ import annotations

import functools
from types import CodeType, FrameType

from crumbs_recorder._core import frames
from crumbs_recorder._core.source import source_line

_COROUTINE = 0x80 | 0x200  # CO_COROUTINE and CO_ASYNC_GENERATOR
_LOOPS = ("while ", "while(", "for ", "async for ")


def runs_in_loop(frame: FrameType | None, boundary: CodeType, *, whole_thread: bool) -> bool:
    """Whether a frame or one of its callers is inside a loop, up to the start of its task or a call of `boundary`.

    The application's own loops count. With `whole_thread`, so do those of a library that the thread began in.
    """
    in_library_loop = in_task = False
    while frame and frame.f_code is not boundary:
        code = frame.f_code
        if in_task and not whole_thread and not code.co_flags & _COROUTINE:
            break
        in_task = bool(code.co_flags & _COROUTINE)
        if frames.locate(code.co_filename)[1]:
            if _is_in_loop(code.co_filename, code.co_firstlineno, frame.f_lineno):
                return True
            in_library_loop = False
        elif whole_thread and not code.co_filename.startswith("<"):
            in_library_loop = in_library_loop or _is_in_loop(code.co_filename, code.co_firstlineno, frame.f_lineno)
        frame = frame.f_back
    return in_library_loop


@functools.lru_cache(maxsize=1024)
def _is_in_loop(filename: str, first: int, number: int) -> bool:
    """Read the headers of the blocks around a line. A line that cannot be read may be in a loop."""
    if not source_line(filename, number):
        return True
    depth = None
    for above in range(number, first - 1, -1):
        line = source_line(filename, above)
        text = line.lstrip()
        indent = len(line) - len(text)
        if text and not text.startswith(("#", ")")) and (depth is None or indent < depth):
            if text.startswith(_LOOPS):
                return True
            depth = indent
    return False
