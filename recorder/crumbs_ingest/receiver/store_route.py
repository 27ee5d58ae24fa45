"""What the routes under `/v1/store` share: the protocol's version, a bounded body, compression and refusals."""

import zlib
from collections.abc import Callable, Iterator
from itertools import chain

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from crumbs_core.errors import CrumbsError, StoreError
from crumbs_core.storage.remote.protocol import CLIENT_IS_NEWER, PREFIX, VERSION, VERSION_HEADER
from crumbs_ingest.receiver.bodies import Refusal, read_body
from crumbs_ingest.receiver.replies import refused

Answer = Callable[[bytes], bytes | Iterator[bytes]]
"""Turns a request's body into the reply's, or into its pieces. It runs in a thread, and so does each step."""

_COMPRESSED_FROM = 1000
_GZIP = 31
_BYTES = "application/octet-stream"


def store_route(name: str, answer: Answer, max_body: int, *, from_pages: bool = True) -> Route:
    """`answer` may raise `Refusal`. A `StoreError` becomes a 503, which a client repeats, and a `CrumbsError` a 400."""

    def reply_to(body: bytes, compress: bool) -> Response:
        answered = answer(body)
        if isinstance(answered, bytes):
            if compress and len(answered) >= _COMPRESSED_FROM:
                return Response(zlib.compress(answered, 1, _GZIP), 200, {"content-encoding": "gzip"}, _BYTES)
            return Response(answered, media_type=_BYTES)
        pieces = chain([next(answered, b"")], answered)  # a failure at the start can still be a refusal
        if compress:
            return StreamingResponse(_compressed(pieces), 200, {"content-encoding": "gzip"}, _BYTES)
        return StreamingResponse(pieces, media_type=_BYTES)

    async def respond(request: Request) -> Response:
        headers = request.headers
        try:
            if not from_pages and "origin" in headers:  # pages hold write tokens, and cannot redact
                raise Refusal(403, "This route is not for pages, whose events the server must redact.")
            _check_version(headers.get(VERSION_HEADER, str(VERSION)))
            body = await read_body(request, max_body)
            reply = await run_in_threadpool(reply_to, body, "gzip" in headers.get("accept-encoding", ""))
        except Refusal as refusal:
            reply = refused(headers, refusal.status, str(refusal))
        except CrumbsError as error:
            reply = refused(headers, 503 if isinstance(error, StoreError) else 400, str(error))
        reply.headers.update({VERSION_HEADER: str(VERSION), "cache-control": "no-store"})
        return reply

    return Route(PREFIX + name, respond, methods=["POST"], name=name)


def _check_version(given: str) -> None:
    if given not in map(str, range(1, VERSION + 1)):
        raise Refusal(CLIENT_IS_NEWER, f"This server knows the protocol up to version {VERSION}. Upgrade the server.")


def _compressed(pieces: Iterator[bytes]) -> Iterator[bytes]:
    compressor = zlib.compressobj(1, wbits=_GZIP)
    yield from map(compressor.compress, pieces)
    yield compressor.flush()
