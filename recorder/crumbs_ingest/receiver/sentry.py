"""The routes to which Sentry's SDKs send."""

import asyncio
import base64
import binascii
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from functools import partial

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from crumbs_core.errors import CrumbsError, StoreError
from crumbs_core.model.draft import Draft
from crumbs_core.parsing.compression import decompress
from crumbs_ingest.receiver.bodies import Refusal, read_body
from crumbs_ingest.receiver.otlp import MAX_BODY, SMALL_BODY
from crumbs_ingest.receiver.replies import refused
from crumbs_ingest.receiver.sink import Sink
from crumbs_ingest.sentry.envelope import NotSentry, envelope_header, json_object
from crumbs_ingest.sentry.items import envelope_drafts, sent_drafts
from crumbs_ingest.sentry.sender import Dsn
from crumbs_ingest.sentry.values import hex_id, seconds

_ENCODINGS = ("gzip", "deflate", "br", "zstd")
_MAX_PACKED_EVENT = 2**20
_RETRY_SECONDS = 0.5
_CLOCK_TOLERANCE_SECONDS = 60

_Read = Callable[[bytes, Dsn], tuple[object, Iterable[Draft]]]
"""Gives the id of a body's event, and its drafts."""


def sentry_routes(sink: Sink) -> list[BaseRoute]:
    """The content type is not looked at, since a page sends plain text to spare a preflight."""
    turn = asyncio.Lock()

    def write(read: _Read, body: bytes, dsn: Dsn) -> str | None:
        event_id, drafts = read(body, dsn)
        sink.write(drafts)
        return hex_id(event_id, 32)

    async def store(read: _Read, body: bytes, dsn: Dsn) -> str | None:
        with suppress(StoreError):  # an SDK never sends anything again, and a database may only have restarted
            return await run_in_threadpool(write, read, body, dsn)
        await asyncio.sleep(_RETRY_SECONDS)
        return await run_in_threadpool(write, read, body, dsn)

    async def receive(read: _Read, request: Request) -> Response:
        dsn = Dsn(request.path_params.get("service", ""), request.path_params["project"])
        try:
            body = await read_body(request, MAX_BODY, _ENCODINGS)
            async with turn if len(body) > SMALL_BODY else nullcontext():
                event_id = await store(read, body, dsn)
        except Refusal as refusal:
            return refused(request.headers, refusal.status, str(refusal))
        except CrumbsError as error:
            return refused(request.headers, 400 if isinstance(error, NotSentry) else 503, str(error))
        return JSONResponse({"id": event_id} if event_id else {})

    return [
        Route(f"{prefix}/api/{{project}}/{name}/", partial(receive, read), methods=["POST"])
        for prefix in ("", "/{service}")
        for name, read in (("envelope", _envelope), ("store", _event))
    ]


def _envelope(body: bytes, dsn: Dsn) -> tuple[object, Iterable[Draft]]:
    header = envelope_header(body)
    drafts, ahead = envelope_drafts(body, dsn), (seconds(header.get("sent_at")) or 0.0) - time.time()
    return header.get("event_id"), _set_back(drafts, ahead) if ahead > _CLOCK_TOLERANCE_SECONDS else drafts


def _set_back(drafts: Iterable[Draft], by: float) -> Iterator[Draft]:
    """A visitor's clock may be years ahead. One that seems behind is left alone, as a tunnel may have been slow."""
    for draft in drafts:
        if given := draft.get("ts"):
            draft["ts"] = given - by
        yield draft


def _event(body: bytes, dsn: Dsn) -> tuple[object, Iterable[Draft]]:
    """The oldest SDKs send zlib, also in base64, with no header that says so."""
    if not body.lstrip().startswith(b"{"):
        with suppress(binascii.Error):
            body = base64.b64decode(body) if body.isascii() else body
        body = decompress(body, "deflate", _MAX_PACKED_EVENT) or body
    if not (event := json_object(body)):
        raise NotSentry("This is not a Sentry event: it must be a JSON object.")
    return event.get("event_id"), sent_drafts(event, dsn, {})
