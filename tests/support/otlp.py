"""OTLP requests, built and sent by hand."""

import base64
import copy
import http.client
import json
from typing import NamedTuple
from urllib.parse import urlsplit

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
NANOS = 1_772_446_504_000_000_000
SERVER, CLIENT = 2, 3
FAILED = {"code": 2}


def value(held):
    if isinstance(held, dict):
        return {"kvlistValue": {"values": pairs(held)}}
    if isinstance(held, list):
        return {"arrayValue": {"values": [value(item) for item in held]}}
    kind = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}[type(held)]
    return {kind: str(held) if kind == "intValue" else held}


def pairs(attributes):
    return [{"key": key, "value": value(held)} for key, held in (attributes or {}).items()]


def span(number, name="work", attributes=None, parent=None, ms=5, **fields):
    """It starts `number` milliseconds after `NANOS`."""
    return {
        "traceId": TRACE,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": name,
        "startTimeUnixNano": str(NANOS + number * 10**6),
        "endTimeUnixNano": str(NANOS + (number + ms) * 10**6),
        "attributes": pairs(attributes),
        **fields,
    }


def thrown(kind, message, stack=""):
    """A span's `exception` event."""
    attributes = {"exception.type": kind, "exception.message": message, "exception.stacktrace": stack}
    return {"name": "exception", "timeUnixNano": str(NANOS + 9 * 10**6), "attributes": pairs(attributes)}


def record(body, attributes=None, **fields):
    return {"timeUnixNano": str(NANOS), "body": value(body), "attributes": pairs(attributes), **fields}


def _resource(attributes):
    return {"attributes": pairs({"service.name": "shop", **(attributes or {})})}


def traces(*spans, resource=None, scope="test"):
    groups = [{"scope": {"name": scope}, "spans": list(spans)}]
    return {"resourceSpans": [{"resource": _resource(resource), "scopeSpans": groups}]}


def logs(*records, resource=None):
    groups = [{"scope": {"name": "test"}, "logRecords": list(records)}]
    return {"resourceLogs": [{"resource": _resource(resource), "scopeLogs": groups}]}


def with_base64_ids(document):
    """As protobuf's own JSON has them."""
    if isinstance(document, list):
        return [with_base64_ids(item) for item in document]
    if not isinstance(document, dict):
        return copy.copy(document)
    return {
        key: base64.b64encode(bytes.fromhex(held)).decode() if key.endswith("Id") else with_base64_ids(held)
        for key, held in document.items()
    }


def protobuf(document):
    message = TracesData() if "resourceSpans" in document else LogsData()
    return ParseDict(with_base64_ids(document), message).SerializeToString()


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


def send(url, body=None, method=None, **headers):
    """A dictionary goes as JSON, and bytes as protobuf unless `content_type` says otherwise."""
    given = {"content-type": "application/json" if isinstance(body, dict) else "application/x-protobuf"} if body else {}
    given |= {name.replace("_", "-"): held for name, held in headers.items()}
    parts = urlsplit(url)
    target = f"{parts.path}?{parts.query}" if parts.query else parts.path
    connection = http.client.HTTPConnection(parts.netloc, timeout=60)
    try:
        content = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request(method or ("GET" if body is None else "POST"), target, content, given)
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())
    finally:
        connection.close()
