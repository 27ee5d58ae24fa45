"""Passes the command's output on, at once and byte for byte, and hands a copy to a listener."""

import fcntl
import os
import select
import subprocess
import termios
import threading
import time
from collections.abc import Callable
from contextlib import suppress

Listener = Callable[[str, bytes], None]

_CHUNK = 65_536
_DRAIN_SECONDS = 0.2
_MAX_BUFFERED = 2**20


class Channel:
    """Stands between the command and one of our streams: a terminal if that is one, else a pipe."""

    def __init__(self, name: str, target: int) -> None:
        self.name = name
        self._target = target
        self._source, self.write_end = _terminal_like(target) if os.isatty(target) else os.pipe()
        self._wake, self._waker = os.pipe()
        self._thread: threading.Thread | None = None
        self.mid_line = False
        self.resize()

    def resize(self) -> None:
        """Give a terminal the size of ours."""
        with suppress(OSError):
            fcntl.ioctl(self._source, termios.TIOCSWINSZ, fcntl.ioctl(self._target, termios.TIOCGWINSZ, bytes(8)))

    def start(self, listener: Listener) -> None:
        """Begin copying, once the command has the write end."""
        os.close(self.write_end)
        self._thread = threading.Thread(target=self._copy, args=(listener,), daemon=True)
        self._thread.start()

    def finish(self) -> None:
        """Copy what is left, once the command has ended."""
        os.close(self._waker)
        if self._thread:
            self._thread.join()

    def _copy(self, listener: Listener) -> None:
        # An error means that the terminal has closed or our reader has left. Closing the source tells the command.
        with suppress(OSError):
            while self._wake not in select.select([self._source, self._wake], [], [])[0]:
                if not self._copy_chunk(listener):
                    break
            else:
                self._copy_rest(listener)
        os.close(self._source)
        self._source = -1

    def _copy_rest(self, listener: Listener) -> None:
        """A process that the command left behind may write on for ever. `cat` then takes our place."""
        deadline, copied = time.monotonic() + _DRAIN_SECONDS, 0
        while copied < _MAX_BUFFERED and select.select([self._source], [], [], max(0, deadline - time.monotonic()))[0]:
            size = self._copy_chunk(listener)
            if not size:
                return
            copied += size
        subprocess.run(
            ["/bin/sh", "-c", "exec 3<&0; cat <&3 3<&- &"],
            env={"PATH": os.defpath},
            stdin=self._source,
            stdout=self._target,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def _copy_chunk(self, listener: Listener) -> int:
        chunk = os.read(self._source, _CHUNK)
        if chunk:
            self.mid_line = not chunk.endswith(b"\n")
            listener(self.name, chunk)
        rest = memoryview(chunk)
        while rest:
            try:
                rest = rest[os.write(self._target, rest) :]
            except BlockingIOError:  # another program has made the stream non-blocking
                select.select([], [self._target], [])
        return len(chunk)


def open_channels() -> tuple[Channel, Channel]:
    """For stdout and stderr. Where both lead to one place they share a channel, which keeps their order."""
    if os.path.sameopenfile(1, 2):
        both = Channel("output", 1)
        return both, both
    return Channel("stdout", 1), Channel("stderr", 2)


def _terminal_like(target: int) -> tuple[int, int]:
    ours, theirs = os.openpty()
    modes = termios.tcgetattr(target)
    modes[1] &= ~termios.OPOST  # the real terminal adds the carriage returns
    termios.tcsetattr(theirs, termios.TCSANOW, modes)
    return ours, theirs
