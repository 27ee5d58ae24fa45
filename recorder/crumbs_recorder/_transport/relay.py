"""Lets a child that is forked for one job send its events through its parent.

A helper of its own would take longer to start than most jobs take to run, and the child would wait for it at its exit.
To the child the parent is a helper like any other, so if the parent dies, the child starts a real one.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real
from crumbs_recorder._shared.settings import settings
from crumbs_recorder._transport import connection, process
from crumbs_recorder._transport.protocol import HELLO, ack_frame, take_frames

_FLUSH_SECONDS = 4.0
_RECEIVE_BYTES = 1 << 20


class Relay:
    """Make it just before the fork, and call `start` in the parent after it."""

    def __init__(self) -> None:
        self._ours, self._theirs = real.socket.socketpair()
        self._ours.setblocking(True)
        connection.offered[real.posix.getpid()] = (self._theirs, self._ours)

    def start(self) -> None:
        connection.offered.clear()
        self._theirs.close()
        real.thread.start_new_thread(guarded(self._run), ())

    def _run(self) -> None:
        try:
            for batch in self._batches():
                event_queue = process.event_queue()
                for encoded in batch["events"]:
                    event_queue.put(real.marshal.loads(encoded)["cid"], encoded, len(encoded))
                unconfirmed = bool(settings.environment.get("CRUMBS_URL"))
                if batch["flush"]:  # a child that is ending need not wait for a server, since this process goes on
                    wait = batch.get("wait", 0.0)
                    unconfirmed = not event_queue.flush(max(wait, _FLUSH_SECONDS), wait)
                with suppress(OSError):  # the child was killed, and what it has sent is still to be read
                    self._ours.send(ack_frame(unconfirmed=unconfirmed), getattr(real.socket, "MSG_NOSIGNAL", 0))
        finally:
            self._ours.close()

    def _batches(self) -> Iterator[dict[str, Any]]:
        received = bytearray()
        with suppress(OSError):
            while chunk := self._ours.recv(_RECEIVE_BYTES):
                received += chunk
                yield from (real.marshal.loads(payload) for payload in take_frames(received) if payload != HELLO)
