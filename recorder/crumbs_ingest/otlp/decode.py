"""From an OTLP export request to a `OtlpBatch`, whose `drafts()` are its events.

A record that cannot be read is counted in the batch, and the others are kept. `NotOtlp` is raised for the whole.
"""

from typing import Any, Literal

from crumbs_ingest.otlp import from_json
from crumbs_ingest.otlp.batch import NotOtlp, OtlpBatch

Signal = Literal["traces", "logs"]


def decode_json(document: Any) -> OtlpBatch:
    """The spans and log records of a parsed JSON request."""
    if not isinstance(document, dict):
        raise NotOtlp("This is not OTLP: it must be a JSON object with `resourceSpans` or `resourceLogs`.")
    batch = OtlpBatch()
    from_json.read_traces(document, batch)
    from_json.read_logs(document, batch)
    return batch


def decode_protobuf(content: bytes, signal: Signal) -> OtlpBatch:
    """The records of a binary request, which does not itself say whether it holds traces or logs."""
    from crumbs_ingest.otlp import from_protobuf  # loads protobuf, which JSON does not need

    return from_protobuf.read_traces(content) if signal == "traces" else from_protobuf.read_logs(content)
