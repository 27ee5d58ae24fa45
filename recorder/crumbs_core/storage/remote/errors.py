"""The ways in which a call to a server fails. No message holds a token."""

from crumbs_core.errors import StoreError

_LONGEST_MESSAGE = 300


def printable(message: str) -> str:
    """Return a server's message as one short line, which cannot control a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in message[:_LONGEST_MESSAGE])


class RemoteError(StoreError):
    """A call to a server has failed."""


class Unreachable(RemoteError):
    """No whole reply came. The server may still have done what was asked."""


class Busy(RemoteError):
    """The server is over a limit or cannot reach its store, and the call may be repeated."""

    def __init__(self, message: str, retry_after: float | None = None, status: int = 503) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after
        """How many seconds the server asked to wait."""


class WrongToken(RemoteError):
    """The token is missing, unknown or revoked."""


class WrongScope(WrongToken):
    """A write token was given for reading, or a read token for writing."""


class ServerTooOld(RemoteError):
    """The client is of a later release, which the server does not understand."""


class NotCrumbs(RemoteError):
    """Something else answers at that URL, or the reply is not what a server sends."""


class Rejected(RemoteError):
    """The server refuses this request, and would refuse it again."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status
        """413 if the request is too large, and 400 if it is malformed."""
