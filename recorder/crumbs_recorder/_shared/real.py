"""The real clocks, system calls, threads and JSON functions, safe from whatever a test mocks, freezes or fakes.

A recorder that called a mock would use up its values, and one that read a frozen clock would record false times. So
the recorder gets these from here, and never from `time`, `os`, `threading` or `json`.

Most come from private copies of the interpreter's built-in modules. No library knows those copies, so neither
`mock.patch`, freezegun, pyfakefs, gevent nor eventlet changes them, even if it was at work before this was imported.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` would spend 100 µs on enums for each thread
import _socket
import fcntl as _fcntl
import functools
import json
import marshal as _marshal
import sys
from collections.abc import Callable
from importlib.machinery import BuiltinImporter, ModuleSpec
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any


def _private_copy(name: str) -> Any:
    """The contents of a built-in module, made anew. They stay in a namespace, as pyfakefs searches modules by name."""
    if name == "_thread" and sys.version_info[:2] < (3, 11):  # a copy would reset the original; nothing ran before us
        return SimpleNamespace(**vars(__import__(name)))
    module: Any = BuiltinImporter.create_module(ModuleSpec(name, None))
    BuiltinImporter.exec_module(module)
    return SimpleNamespace(**vars(module))


if TYPE_CHECKING:
    import _thread as thread
    import fcntl
    import marshal
    import posix
    import signal
    import socket
    import time as _time
else:
    thread, posix, _time = _private_copy("_thread"), _private_copy("posix"), _private_copy("time")
    fcntl, marshal, signal, socket = (
        SimpleNamespace(**vars(module)) for module in (_fcntl, _marshal, _signal, _socket)
    )

__all__ = ["fcntl", "marshal", "posix", "signal", "socket", "thread"]

modules = sys.modules
"""The interpreter's table of modules, also while `sys.modules` names another."""

getframe = sys._getframe
json_dumps = json.dumps
json_loads = json.loads
process_time = _time.process_time
sleep = _time.sleep

# These block the whole thread, so under gevent they must not be held around anything that lets another greenlet run.
Lock = thread.allocate_lock
RLock = thread.RLock


def abspath(path: str) -> str:
    """As `os.path.abspath`."""
    parts: list[str] = []
    for part in (path if path.startswith("/") else f"{posix.getcwd()}/{path}").split("/"):
        if part == "..":
            del parts[-1:]
        elif part not in ("", "."):
            parts.append(part)
    return "/" + "/".join(parts)


def now() -> float:
    """The true time in seconds since 1970."""
    time_machine = modules.get("_time_machine")  # it replaces the C function behind every copy of `time.time`
    if time_machine is not None:
        try:
            return float(time_machine.original_time())
        except ValueError:  # it is not travelling
            pass
    return _time.time()


def cpu_time() -> float:
    """The seconds of CPU that this process has used."""
    return _time.process_time()


monotonic: Callable[[], float] = functools.partial(_time.clock_gettime, _time.CLOCK_MONOTONIC)
"""Seconds on a clock that never goes back. Some releases of time-machine replace `time.monotonic`, but not this."""
