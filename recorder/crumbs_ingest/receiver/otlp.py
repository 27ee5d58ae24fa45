"""OTLP over HTTP."""

import asyncio
from contextlib import nullcontext
from functools import partial

import orjson
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from crumbs_core.errors import CrumbsError
from crumbs_core.parsing.bodies import MAX_VALUES, too_many_values
from crumbs_ingest.otlp.batch import NotOtlp, OtlpBatch
from crumbs_ingest.otlp.decode import Signal, decode_json, decode_protobuf
from crumbs_ingest.receiver.bodies import Refusal, read_body, strict_json
from crumbs_ingest.receiver.replies import JSON, PROTOBUF, accepted, media_type, refused
from crumbs_ingest.receiver.sink import Sink

MAX_BODY = 64 * 2**20
SMALL_BODY = 2**17
_COUNTED = {"traces": "rejectedSpans", "logs": "rejectedLogRecords"}


def otlp_routes(sink: Sink) -> list[BaseRoute]:
    """The routes for traces, logs and metrics."""
    turn = asyncio.Lock()  # a decoded batch is many times the size of its body, so only one large one is held

    async def export(signal: Signal | None, request: Request) -> Response:
        headers = request.headers
        try:
            if (encoding := media_type(headers)) not in (PROTOBUF, JSON):
                raise Refusal(415, f"Content-Type must be {PROTOBUF} or {JSON}.")
            body = await read_body(request, MAX_BODY)
            if signal is None or not body:
                return accepted(headers)
            async with turn if len(body) > SMALL_BODY else nullcontext():
                batch = await run_in_threadpool(store_export, sink, body, encoding, signal)
        except Refusal as refusal:
            return refused(headers, refusal.status, str(refusal))
        except CrumbsError as error:
            return refused(headers, 400 if isinstance(error, NotOtlp) else 503, str(error))
        return accepted(headers, _COUNTED[signal], batch.rejected, batch.reason)

    return [
        Route("/v1/traces", partial(export, "traces"), methods=["POST"]),
        Route("/v1/logs", partial(export, "logs"), methods=["POST"]),
        Route("/v1/metrics", partial(export, None), methods=["POST"]),
    ]


def store_export(sink: Sink, body: bytes, encoding: str, signal: Signal) -> OtlpBatch:
    """Returns once the records that could be read are stored. Raises `Refusal`, `NotOtlp` or another `CrumbsError`."""
    batch = decode_protobuf(body, signal) if encoding == PROTOBUF else decode_json(_parse(body))
    sink.write(batch.drafts())
    return batch


def _parse(body: bytes) -> object:
    if too_many_values(body):
        raise Refusal(413, f"A body may have {MAX_VALUES:,} values. Send smaller batches.")
    try:
        return orjson.loads(strict_json(body))
    except orjson.JSONDecodeError as error:
        raise NotOtlp(f"The body is not JSON: there is a fault at character {error.pos}.") from error
