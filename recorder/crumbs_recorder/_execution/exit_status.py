"""Learns the status with which `sys.exit` or `SystemExit` ends the program. Python has no hook for that."""

from __future__ import annotations

import functools
from typing import Any

from crumbs_recorder._shared import real

exit_code = 0


@functools.cache
def watch() -> None:
    """The interpreter reads the exception's `code` as it exits, and only then is no frame on the stack."""
    from crumbs_recorder._patching.builtin_types import set_builtin  # a Python may be built without ctypes

    member = vars(SystemExit)["code"]

    def read(error: SystemExit) -> Any:
        global exit_code
        code = member.__get__(error)
        if code is not None and real.getframe().f_back is None:
            exit_code = int.__and__(code, 255) if isinstance(code, int) else 1
        return code

    set_builtin(SystemExit, "code", property(read, member.__set__, member.__delete__, member.__doc__))
