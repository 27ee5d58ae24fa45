"""OTLP over gRPC. Messages pass as bytes, and are read as those over HTTP are."""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Any

# Read when gRPC is loaded. It would log on stderr, and prepare for each `git` that a reader starts.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")

import grpc
from google.protobuf.any_pb2 import Any as Packed
from google.protobuf.duration_pb2 import Duration
from google.protobuf.wrappers_pb2 import BytesValue, Int32Value
from starlette.concurrency import run_in_threadpool

from crumbs_core.errors import CrumbsError
from crumbs_ingest.otlp.batch import NotOtlp
from crumbs_ingest.otlp.decode import Signal
from crumbs_ingest.receiver.bodies import Refusal, too_large
from crumbs_ingest.receiver.credentials import bearer
from crumbs_ingest.receiver.gate import SHUTDOWN_SECONDS, Gate
from crumbs_ingest.receiver.otlp import MAX_BODY, SMALL_BODY, store_export
from crumbs_ingest.receiver.replies import PROTOBUF, RETRY_SECONDS, export_response

_SERVICES: dict[str, Signal | None] = {
    "opentelemetry.proto.collector.trace.v1.TraceService": "traces",
    "opentelemetry.proto.collector.logs.v1.LogsService": "logs",
    "opentelemetry.proto.collector.metrics.v1.MetricsService": None,
}
_CODES = {
    400: grpc.StatusCode.INVALID_ARGUMENT,
    401: grpc.StatusCode.UNAUTHENTICATED,
    403: grpc.StatusCode.PERMISSION_DENIED,
    413: grpc.StatusCode.RESOURCE_EXHAUSTED,
    429: grpc.StatusCode.RESOURCE_EXHAUSTED,
    503: grpc.StatusCode.UNAVAILABLE,
}
_AT_ONCE = 16
_MAX_MESSAGE = 500
_OPTIONS = (
    ("grpc.so_reuseport", 0),  # or two servers would share a port, and each get some of the events
    ("grpc.max_receive_message_length", MAX_BODY),
)


@asynccontextmanager
async def serving_grpc(gate: Gate, host: str, port: int) -> AsyncIterator[int]:
    """Yield the port. On exit, the calls under way are answered. Raises `CrumbsError` if it cannot listen."""
    server, receiver = grpc.aio.server(options=_OPTIONS), _Receiver(gate)
    server.add_generic_rpc_handlers([receiver.handler(service) for service in _SERVICES])
    try:
        bound = server.add_insecure_port(f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
    except RuntimeError as error:
        raise CrumbsError(f"Cannot listen for gRPC on port {port}. Choose another with --grpc-port.") from error
    await server.start()
    try:
        yield bound
    finally:
        await server.stop(SHUTDOWN_SECONDS)


class _Receiver:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._working = asyncio.Semaphore(_AT_ONCE)
        self._large = asyncio.Lock()

    def handler(self, service: str) -> Any:
        async def export(_: object, context: Any) -> bytes:
            began, status = time.monotonic(), 500
            try:
                reply, status = await self._export(_SERVICES[service], context), 200
            except Refusal as refusal:
                status = refusal.status
                await _abort(context, refusal)
            finally:
                self._gate.observe(f"/{service}/Export", status, time.monotonic() - began)
            return reply

        # On the wire a unary call is a stream of one. Taken so, its token is checked before its message is read.
        return grpc.method_handlers_generic_handler(service, {"Export": grpc.stream_unary_rpc_method_handler(export)})

    async def _export(self, signal: Signal | None, context: Any) -> bytes:
        metadata = dict(tuple(context.invocation_metadata()))
        sink, quota = await self._gate.admit_sender(bearer(metadata.get("authorization", "")))
        body = await context.read()
        if not isinstance(body, bytes):  # gRPC has answered already if it was too large or could not be unpacked
            raise Refusal(400, "The call has no message that can be read.")
        if quota.limits.body and len(body) > quota.limits.body:
            raise too_large(quota.limits.body)
        quota.charge(len(body))
        if signal is None or not body:
            return b""
        try:
            async with self._large if len(body) > SMALL_BODY else nullcontext(), self._working:
                batch = await run_in_threadpool(store_export, sink, body, PROTOBUF, signal)
        except CrumbsError as error:
            raise Refusal(400 if isinstance(error, NotOtlp) else 503, str(error)) from error
        return export_response(batch.rejected, batch.reason)


async def _abort(context: Any, refusal: Refusal) -> None:
    """Exporters try again after RESOURCE_EXHAUSTED only if it comes with a `RetryInfo`."""
    code, message = _CODES.get(refusal.status, grpc.StatusCode.UNKNOWN), str(refusal)[:_MAX_MESSAGE]
    trailers = []
    if refusal.status in (429, 503):
        delay = _field(1, Duration(seconds=refusal.retry_after or RETRY_SECONDS).SerializeToString())
        detail = Packed(type_url="type.googleapis.com/google.rpc.RetryInfo", value=delay).SerializeToString()
        status = Int32Value(value=code.value[0]).SerializeToString() + _field(2, message.encode()) + _field(3, detail)
        # Python's exporter looks for the first, and the others for the second.
        trailers = [("google.rpc.retryinfo-bin", delay), ("grpc-status-details-bin", status)]
    await context.abort(code, message, tuple(trailers))


def _field(number: int, content: bytes) -> bytes:
    """One field of a message, which saves a dependency on Google's API types."""
    return bytes([number << 3 | 2]) + bytes(BytesValue(value=content).SerializeToString()[1:])
