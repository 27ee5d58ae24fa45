"""Replies as OTLP prescribes them, in the encoding of the request."""

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response

PROTOBUF = "application/x-protobuf"
JSON = "application/json"
RETRY_SECONDS = 2


def media_type(headers: Headers) -> str:
    """The request's content type, without parameters."""
    given = headers.get("content-type", "").partition(";")[0].strip().lower()
    return PROTOBUF if given == "application/protobuf" else given


def refused(headers: Headers, status: int, message: str, retry_after: int | None = None) -> Response:
    """A `google.rpc.Status` with its message."""
    extra = {"www-authenticate": "Bearer"} if status == 401 else {}
    if status in (429, 503):
        extra["retry-after"] = str(retry_after or RETRY_SECONDS)
    if status == 429:  # for all categories, and for this key
        extra["x-sentry-rate-limits"] = f"{extra['retry-after']}::key"
    if media_type(headers) != PROTOBUF:
        return JSONResponse({"message": message}, status, extra)
    # Both messages have their text in field 2, which saves a dependency on Google's API types.
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTracePartialSuccess

    return Response(ExportTracePartialSuccess(error_message=message).SerializeToString(), status, extra, PROTOBUF)


def accepted(headers: Headers, counted: str = "", rejected: int = 0, reason: str = "") -> Response:
    """An export response. `counted` is the JSON name of the number of rejected records."""
    if media_type(headers) != PROTOBUF:
        return JSONResponse({"partialSuccess": {counted: str(rejected), "errorMessage": reason}} if rejected else {})
    return Response(export_response(rejected, reason), media_type=PROTOBUF)


def export_response(rejected: int, reason: str) -> bytes:
    """On the wire, the responses for traces and logs are the same."""
    if not rejected:
        return b""
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

    response = ExportTraceServiceResponse()
    response.partial_success.rejected_spans, response.partial_success.error_message = rejected, reason
    return bytes(response.SerializeToString())
