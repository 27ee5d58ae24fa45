"""How much each token may ask of a server. Only the event loop's thread uses these."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crumbs_ingest.receiver.bodies import Refusal

_MAX_WAITING = 500


@dataclass(frozen=True)
class Limits:
    """For each token. None is no limit, apart from the size that a route allows."""

    requests_per_minute: int | None = None
    bytes_per_minute: int | None = None
    body: int | None = None


class _Bucket:
    """A token bucket that holds a minute's worth. It can go into debt, since a body's size is known only afterwards."""

    def __init__(self, per_minute: int, clock: Callable[[], float]) -> None:
        self._full, self._clock = per_minute, clock
        self._level, self._at = float(per_minute), clock()

    def take(self, amount: int) -> None:
        now = self._clock()
        self._level = min(self._full, self._level + (now - self._at) * self._full / 60) - amount
        self._at = now

    def wait(self) -> int:
        """In how many seconds there is something to take."""
        self.take(0)
        return max(0, math.ceil((1 - self._level) * 60 / self._full))


class Quota:
    """What one token has left."""

    def __init__(self, limits: Limits, clock: Callable[[], float] = time.monotonic) -> None:
        self.limits = limits
        self._requests = _Bucket(limits.requests_per_minute, clock) if limits.requests_per_minute else None
        self._bytes = _Bucket(limits.bytes_per_minute, clock) if limits.bytes_per_minute else None

    def admit(self) -> None:
        """Count a request. Raises `Refusal`, and a refused request costs nothing."""
        for bucket, unit in ((self._requests, "requests"), (self._bytes, "bytes")):
            if bucket and (seconds := bucket.wait()):
                message = f"This token is over the server's --{unit}-per-minute. Try again in {seconds} s."
                raise Refusal(429, message, seconds)
        if self._requests:
            self._requests.take(1)

    def charge(self, size: int) -> None:
        if self._bytes:
            self._bytes.take(size)


class Turns:
    """Lets only so many requests work at once, so that they leave threads for others.

    A turn lasts from the end of the request's body to the start of the reply, so a slow connection holds none.
    """

    def __init__(self, at_once: int) -> None:
        self._free = asyncio.Semaphore(at_once)
        self._waiting = 0

    def check(self) -> None:
        """Raises `Refusal` if so many wait that their bodies would fill the memory."""
        if self._waiting >= _MAX_WAITING:
            raise Refusal(503, "The server is busy. Try again shortly.")

    async def run(self, app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
        held = False

        async def begin() -> None:
            nonlocal held
            self._waiting += 1
            try:
                held = await self._free.acquire()
            finally:
                self._waiting -= 1

        def end() -> None:
            nonlocal held
            if held:
                held = False
                self._free.release()

        async def receive_and_wait() -> Message:
            message = await receive()
            if message["type"] == "http.request" and not message.get("more_body") and not held:
                await begin()
            return message

        async def end_and_send(message: Message) -> None:
            end()
            await send(message)

        try:
            if scope["method"] != "POST":
                await begin()
            await app(scope, receive_and_wait, end_and_send)
        finally:
            end()
