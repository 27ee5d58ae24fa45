"""Where a request has its token."""

from starlette.datastructures import Headers
from starlette.types import Message, Receive

from crumbs_core.parsing.compression import decompress
from crumbs_ingest.sentry.keys import envelope_key, sentry_key

_START = 2**14


def bearer(authorization: str) -> str | None:
    """The token in the value of an `Authorization` header."""
    scheme, _, given = authorization.strip().partition(" ")
    return (given.strip() or None) if scheme.lower() == "bearer" else None


def sender_token(headers: Headers, query_string: bytes) -> str | None:
    """Only a sender may give its token as a DSN's key, since that can stand in a URL, which proxies log."""
    return bearer(headers.get("authorization", "")) or sentry_key(headers, query_string)


def tunnelled_key(headers: Headers, start: bytes) -> str | None:
    """An envelope that an application passes on for its page has the key only in its first line."""
    return envelope_key(decompress(start, headers.get("content-encoding", ""), _START) or b"")


class BodyStart:
    """Reads the start of a request's body, and leaves the whole for the route."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._held: list[Message] = []

    async def read(self) -> bytes:
        body, more = b"", True
        while more and len(body) < _START:
            message = await self._receive()
            body, more = body + message.get("body", b""), message.get("more_body", False)
        self._held = [{**message, "body": body}]
        return body

    async def receive(self) -> Message:
        return self._held.pop() if self._held else await self._receive()
