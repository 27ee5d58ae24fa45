"""OTLP traces and logs as JSON, JSON Lines or protobuf: a bundle per trace."""

import re
from collections.abc import Iterator

from crumbs_core.model.draft import Draft
from crumbs_ingest.importers.file import MAX_DOCUMENT, File, Refused, too_large
from crumbs_ingest.otlp.batch import NotOtlp, OtlpBatch
from crumbs_ingest.otlp.decode import decode_json, decode_protobuf

ORDER = 20

# Jaeger's and Tempo's query interfaces wrap a request.
_JSON = re.compile(
    rb'\s*(?:\[\s*)?(?:\{\s*"(?:result|trace)"\s*:\s*)?'
    rb'\{\s*"(?:resource_?(?i:spans|logs|metrics)"|batches"\s*:\s*\[\s*\{\s*"resource")'
)
_LENGTH = rb"[\x80-\xff]{0,4}[\x00-\x7f]"
# A resource with its first attribute, or none. The collector's file exporter puts a length before each request.
_PROTOBUF = re.compile(
    rb"(?s)(?P<framed>[\x00-\x0f]...)??\n%b(?:\n%b\n%b\n.[ -~]{1,127}\x12|(?:\n\x00)?\x12%b[\n\x12])" % ((_LENGTH,) * 4)
)
_METRICS = "metrics are not imported"


def recognise(file: File) -> bool:
    return bool(_JSON.match(file.head) or _PROTOBUF.match(file.first_bytes))


def read(file: File) -> Iterator[Draft]:
    found = False
    file.is_text = _JSON.match(file.head) is not None
    batches = _json_batches(file) if file.is_text else map(_decode_binary, _messages(file))
    for batch in batches:
        if batch.rejected:
            file.skip(batch.reason, batch.rejected)
        found = found or bool(batch.spans or batch.logs)
        yield from batch.drafts()
    if not found:
        why = f" ({next(iter(file.skipped))})" if file.skipped else ""
        raise Refused(f"it is OTLP, but holds no spans or log records that can be read{why}")


def _json_batches(file: File) -> Iterator[OtlpBatch]:
    for request in file.objects():
        request = request.get("result") or request.get("trace") or request
        if "resourceMetrics" in request or "resource_metrics" in request:
            file.skip(_METRICS)
        try:
            yield decode_json({"resourceSpans": request["batches"]} if "batches" in request else request)
        except NotOtlp as error:
            file.skip(str(error))


def _messages(file: File) -> Iterator[bytes]:
    opening = _PROTOBUF.match(file.first_bytes)
    if not (opening and opening["framed"]):
        yield file.read_bytes()
        return
    with file.open_bytes() as stream:
        while length := stream.read(4):
            if (size := int.from_bytes(length)) > MAX_DOCUMENT:
                raise too_large()
            if len(message := stream.read(size)) < size:
                raise Refused("its protobuf is cut short")
            file.consumed += size
            yield message


def _decode_binary(message: bytes) -> OtlpBatch:
    """A message does not say what it holds. Only spans have ids, and only log records times, where those belong."""
    readable = False
    for signal in ("traces", "logs"):
        try:
            batch = decode_protobuf(message, signal)
        except NotOtlp:
            continue
        if batch.spans or any(record.time or record.observed or record.severity for record in batch.logs):
            return batch
        readable = True
    if not readable:
        raise Refused("it opens as OTLP in protobuf, but is broken, cut short, or neither traces nor logs")
    return OtlpBatch()
