"""Starts the helper process and talks to it without ever waiting for it.

To the helper go frames: four bytes of length, then a marshalled batch. Back comes one line per batch, empty once the
batch is in its files, else the reason why it is not.
"""

from __future__ import annotations

import _socket
import fcntl
import os
import posix  # gevent replaces functions in `os` and `socket`, but not in these modules
import sys
from contextlib import suppress

from crumbs_recorder._app.settings import settings

# The shell leaves at once, so the helper is no child of the application, whose `wait` must not find it.
_DETACH = 'exec 3<&0; "$@" <&3 3<&- &'


class HelperGone(Exception):
    """The helper has died, or the application has closed the connection to it."""


class Link:
    """A running helper. It has its own session and none of the application's streams, and ends when its input does."""

    def __init__(self) -> None:
        ours, theirs = _socket.socketpair()
        try:
            _spawn(theirs.fileno())
            # Above the standard streams, which a daemon may have closed and may open again.
            self._fd = fcntl.fcntl(ours.fileno(), fcntl.F_DUPFD_CLOEXEC, 10)
        finally:
            ours.close()
            theirs.close()
        self._inode = os.fstat(self._fd).st_ino
        self._unsent = bytearray()
        self._received = b""

    @property
    def backlog(self) -> bool:
        """Whether bytes are waiting for room in the socket."""
        return bool(self._unsent)

    def add(self, payload: bytes) -> None:
        """Queue a frame for `exchange`."""
        self._unsent += len(payload).to_bytes(4, "big")
        self._unsent += payload

    def exchange(self) -> list[str]:
        """Send what fits, and return the replies that have come. Raises `HelperGone`."""
        if not self._still_ours():
            raise HelperGone
        connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, self._fd)
        try:
            connection.setblocking(False)
            with suppress(BlockingIOError):
                if self._unsent:
                    del self._unsent[: connection.send(self._unsent, getattr(_socket, "MSG_NOSIGNAL", 0))]
            with suppress(BlockingIOError):
                reply = connection.recv(65536)
                if not reply:
                    raise HelperGone
                self._received += reply
        except OSError as error:
            raise HelperGone from error
        finally:
            connection.detach()
        *lines, self._received = self._received.split(b"\n")
        return [line.decode("utf-8", "replace") for line in lines]

    def close(self) -> None:
        """End the helper's input. It files what it has got, then leaves."""
        if self._still_ours():
            posix.close(self._fd)
        self._fd = -1

    def _still_ours(self) -> bool:
        """An application may close every descriptor, and then get our number for a file of its own."""
        try:
            return os.fstat(self._fd).st_ino == self._inode
        except OSError:
            return False


def _spawn(connection: int) -> None:
    python = os.environ.get("CRUMBS_PYTHON")
    # On Crumbs' own interpreter, the application's PYTHONPATH and PYTHONHOME would bring in foreign packages.
    environment = {name: value for name, value in os.environ.items() if not (python and name.startswith("PYTHON"))}
    environment |= {"CRUMBS_OFF": "1", "CRUMBS_DIR": settings.store, "CLAUDE_PROJECT_DIR": settings.folder}
    command = [python or sys.executable, "-P", "-m", "crumbs_recorder._helper"]
    streams = [
        (os.POSIX_SPAWN_DUP2, connection, 0),
        (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
        (os.POSIX_SPAWN_DUP2, 1, 2),
    ]
    shell = posix.posix_spawn(
        "/bin/sh", ["sh", "-c", _DETACH, "sh", *command], environment, file_actions=streams, setpgroup=0, setsigmask=()
    )
    with suppress(ChildProcessError):  # the application's own SIGCHLD handling may have reaped it
        posix.waitpid(shell, 0)
