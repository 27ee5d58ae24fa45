"""Passes signals on to the command, so that it gets each one once.

The command shares our process group, as it would its caller's. So a signal to the group, such as Ctrl-C, reaches it
without us, and only one that was sent to us alone must be passed on. A handler cannot tell the two apart, but a
sentinel can: an idle process in the group, which only a signal to the group ends.
"""

import os
import signal
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_OTHERS = (signal.SIGUSR1, signal.SIGUSR2)
_SENTINEL_SECONDS = 0.1
_SHUTDOWN_SECONDS = 60


class SignalRelay:
    """Takes this process's signals from now on. Those that come before `attach` are kept for it."""

    def __init__(self, on_resize: Callable[[], None]) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._pending: list[int] = []
        self._busy = False
        self._last_stop: float | None = None
        self._sentinel = _new_sentinel()
        for number in (*STOPS, *_OTHERS):
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup, which the command then inherits
                signal.signal(number, self._on_signal)
        signal.signal(signal.SIGWINCH, lambda number, frame: on_resize())

    @property
    def stopped(self) -> bool:
        """Whether the command was lately asked to stop. A command that ran on for long did not take it as a stop."""
        return self._last_stop is not None and time.monotonic() - self._last_stop < _SHUTDOWN_SECONDS

    def attach(self, child: "subprocess.Popen[bytes]") -> None:
        """Start passing signals to the command, beginning with those that came early."""
        early, self._pending, self._child = self._pending, [], child
        for number in early:
            child.send_signal(number)

    def close(self) -> None:
        """End the sentinel, and stop passing signals on."""
        self._child = None
        self._sentinel.communicate()

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        if number in STOPS:
            self._last_stop = time.monotonic()
        self._pending.append(number)
        if self._child and not self._busy:  # a handler can be interrupted by the next
            self._busy = True
            try:
                while self._pending:
                    self._pass_on(self._pending.pop(0), self._child.pid)
            finally:
                self._busy = False

    def _pass_on(self, number: int, pid: int) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._sentinel.wait(_SENTINEL_SECONDS)
        to_group = self._sentinel.returncode == -number
        if self._sentinel.returncode is not None:
            self._sentinel.communicate()
            self._sentinel = _new_sentinel()
        with suppress(ProcessLookupError, PermissionError):
            if not to_group or os.getpgid(pid) != os.getpgrp():
                os.kill(pid, number)


def _new_sentinel() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        ["/bin/sh", "-c", "ulimit -c 0; exec cat"],
        env={"PATH": os.defpath},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
