"""Starts the helper process, and exchanges frames with it without ever waiting for it."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from crumbs_recorder._shared import real
from crumbs_recorder._shared.settings import settings
from crumbs_recorder._transport.protocol import hello_frame, take_acks

_LOWEST_DESCRIPTOR = 10  # above the standard streams, which a daemon may have closed and may open again
_RECEIVE_BYTES = 65_536
# The shell exits at once, so the helper is no child of the application, whose `wait` must not find it.
_DETACH = 'exec 3<&0; "$@" <&3 3<&- &'
_COVERAGE_VARIABLES = ("COVERAGE_", "COV_CORE_")  # with these, coverage would measure the helper too

offered: dict[int, tuple[Any, Any]] = {}
"""The child's and the parent's end of a `Relay`, under the id of the parent's process."""


class HelperGone(Exception):
    """The helper has died, or the application has closed the connection to it."""


class HelperConnection:
    """A running helper. It has its own session and none of the application's streams, and ends when its input does."""

    def __init__(self) -> None:
        to_parent = offered.pop(real.posix.getppid(), None)
        ours, theirs = to_parent or real.socket.socketpair()
        try:
            if not to_parent:
                _spawn(theirs.fileno())
            self._fd = real.fcntl.fcntl(ours.fileno(), real.fcntl.F_DUPFD_CLOEXEC, _LOWEST_DESCRIPTOR)
        finally:
            ours.close()
            theirs.close()
        self._inode = real.posix.fstat(self._fd).st_ino
        self._unsent = bytearray(hello_frame())
        self._received = bytearray()

    @property
    def unsent_bytes(self) -> int:
        """How many bytes are waiting for room in the socket."""
        return len(self._unsent)

    def add(self, frame: bytes) -> None:
        """Queue a frame for `exchange`."""
        self._unsent += frame

    def exchange(self) -> list[dict[str, Any]]:
        """Send what fits, and return what `take_acks` makes of the replies so far. Raises `HelperGone`."""
        if not self._owns_descriptor():
            raise HelperGone
        connection = real.socket.socket(real.socket.AF_UNIX, real.socket.SOCK_STREAM, 0, self._fd)
        try:
            connection.setblocking(False)
            with suppress(BlockingIOError):
                if self._unsent:
                    del self._unsent[: connection.send(self._unsent, getattr(real.socket, "MSG_NOSIGNAL", 0))]
            with suppress(BlockingIOError):
                reply = connection.recv(_RECEIVE_BYTES)
                if not reply:
                    raise HelperGone
                self._received += reply
        except OSError as error:
            raise HelperGone from error
        finally:
            connection.detach()
        return take_acks(self._received)

    def close(self) -> None:
        """End the helper's input. The helper stores what it has received, and exits."""
        if self._owns_descriptor():
            real.posix.close(self._fd)
        self._fd = -1

    def _owns_descriptor(self) -> bool:
        """An application may close every descriptor, and then get our number for a file of its own."""
        try:
            return real.posix.fstat(self._fd).st_ino == self._inode
        except OSError:
            return False


def _spawn(connection: int) -> None:
    python = settings.environment.get("CRUMBS_PYTHON")
    # On Crumbs' own interpreter, the application's PYTHONPATH and PYTHONHOME would bring in foreign packages.
    foreign = (*_COVERAGE_VARIABLES, "PYTHON") if python else _COVERAGE_VARIABLES
    environment = {name: value for name, value in settings.environment.items() if not name.startswith(foreign)}
    environment |= {"CRUMBS_OFF": "1", "CRUMBS_DIR": settings.store, "CLAUDE_PROJECT_DIR": settings.folder}
    command = [python or settings.python, "-P", "-m", "crumbs_ingest.helper"]
    streams = [
        (real.posix.POSIX_SPAWN_DUP2, connection, 0),
        (real.posix.POSIX_SPAWN_OPEN, 1, "/dev/null", real.posix.O_WRONLY, 0),
        (real.posix.POSIX_SPAWN_DUP2, 1, 2),
    ]
    shell = real.posix.posix_spawn(
        "/bin/sh", ["sh", "-c", _DETACH, "sh", *command], environment, file_actions=streams, setpgroup=0, setsigmask=()
    )
    with suppress(ChildProcessError):  # the application's own SIGCHLD handling may have reaped it
        real.posix.waitpid(shell, 0)
