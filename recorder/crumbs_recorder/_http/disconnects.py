"""Detects that a WSGI client has left. WSGI does not say so, and writing a short reply does not fail even then."""

from __future__ import annotations

import select
from typing import Any

from crumbs_recorder._shared import real

_new_poll = getattr(select, "poll", None)
_ENDED_SENDING = getattr(select, "POLLRDHUP", 0) | select.POLLHUP
_SHORTEST_WAIT_SECONDS = 0.05
"""Nobody gives up sooner, so a quick request costs no system call."""


class ClientSocket:
    """Looks at the state of a socket, and neither reads from it nor waits."""

    def __init__(self, socket: Any) -> None:
        self._socket = socket
        self._began = real.monotonic()
        self._ended_early = False

    def note_reply(self) -> None:
        """The reply is about to be written."""
        self._ended_early = real.monotonic() - self._began > _SHORTEST_WAIT_SECONDS and self._shows(_ENDED_SENDING)

    def refused_reply(self) -> bool:
        """Whether the client had gone before the reply. One that only stops sending, and reads on, sends no reset."""
        return self._ended_early and self._shows(select.POLLHUP)

    def _shows(self, states: int) -> bool:
        descriptor = self._socket.fileno()
        if _new_poll is None or descriptor < 0:
            return False
        poll = _new_poll()
        poll.register(descriptor, states)
        return any(found & states for _, found in poll.poll(0))
