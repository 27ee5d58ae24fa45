"""Shares masked values between `crumbs run` and its helpers, in memory only.

A program prints what it also logs or sends, and `crumbs run` stores that output. So a helper tells it each value that
it masks, through a named pipe. The other way, the secrets of the command line travel in the environment.
"""

import os
import select
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress

import orjson

_PIPE_VARIABLE = "CRUMBS_PIPE"
_COMMAND_VARIABLE = "CRUMBS_COMMAND_SECRETS"
_SECRET = "<secret>"
_VALUES_KEPT = 2048
"""How many secrets are kept, and how many personal values."""


def command_secrets() -> list[str]:
    """The secrets in the command line that `crumbs run` was given."""
    return os.environ.get(_COMMAND_VARIABLE, "").splitlines()


def secret_sender() -> Callable[[dict[str, str]], None] | None:
    """A function that sends values with their masks and never waits; None if no `crumbs run` is listening."""
    try:
        pipe = os.open(os.environ[_PIPE_VARIABLE], os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except (KeyError, OSError):
        return None
    if os.fstat(pipe).st_uid != os.geteuid():  # after the run has ended, another user could take the name
        os.close(pipe)
        return None

    def send(masks: dict[str, str]) -> None:
        for pair in sorted(masks.items(), key=lambda pair: pair[1] != _SECRET):  # the pipe may fill up
            with suppress(OSError, orjson.JSONEncodeError):
                line = orjson.dumps(pair, option=orjson.OPT_APPEND_NEWLINE)
                if len(line) <= select.PIPE_BUF:  # a longer one could mix with another helper's
                    os.write(pipe, line)

    return send


class SecretReceiver:
    """Keeps the latest values that helpers have sent. `environment` tells the helpers where to send them."""

    def __init__(self, command_secrets: list[str]) -> None:
        self.environment = {_COMMAND_VARIABLE: "\n".join(command_secrets)} if command_secrets else {}
        self._secrets: dict[str, str] = {}
        self._personal: dict[str, str] = {}
        self._unended = b""
        self._lock = threading.Lock()
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._pipe: int | None = None
        with suppress(OSError):  # no temporary folder
            self._folder = tempfile.TemporaryDirectory(prefix="crumbs-run-")
            os.mkfifo(path := os.path.join(self._folder.name, "pipe"), 0o600)
            self._pipe = os.open(path, os.O_RDWR | os.O_NONBLOCK)  # as a writer too, so that it never reads an end
            self.environment[_PIPE_VARIABLE] = path
            threading.Thread(target=self._listen, args=(self._pipe,), daemon=True).start()

    def masks_for(self, text: str) -> dict[str, str]:
        """The personal values that a text holds, and all secrets, since it may hold one escaped or encoded."""
        with self._lock:
            self._receive()
            personal, secrets = self._personal.copy(), self._secrets.copy()
        return {value: mask for value, mask in personal.items() if value in text} | secrets

    def close(self) -> None:
        """Remove the pipe's name."""
        if self._folder:
            self._folder.cleanup()

    def _listen(self, pipe: int) -> None:
        while select.select([pipe], [], []):
            with self._lock:
                self._receive()

    def _receive(self) -> None:
        with suppress(BlockingIOError):
            while self._pipe is not None:
                *lines, self._unended = (self._unended + os.read(self._pipe, 2**16)).split(b"\n")
                for value, mask in map(orjson.loads, lines):
                    masks = self._secrets if mask == _SECRET else self._personal
                    masks.pop(value, None)
                    masks[value] = mask
                    if len(masks) > _VALUES_KEPT:
                        del masks[next(iter(masks))]
