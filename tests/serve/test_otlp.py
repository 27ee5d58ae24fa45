"""OTLP/HTTP as its specification has it."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from crumbs_ingest.receiver.background import receiving
from crumbs_ingest.receiver.otlp import MAX_BODY
from tests.support.otlp import logs, protobuf, record, send, span, traces
from tests.support.stores import everything_on_disk, stored

JSON, PROTOBUF = "application/json", "application/x-protobuf"
ENCODERS = {JSON: lambda document: json.dumps(document).encode(), PROTOBUF: protobuf}


def message(reply):
    return reply.json()["message"] if reply.headers["content-type"] == JSON else Status.FromString(reply.body).message


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("encoding", ENCODERS)
def test_a_200_means_stored_and_a_retry_is_stored_once(server, cid, encoding, zipped):
    line = record("twice", traceId=cid, spanId=f"{1:016x}")
    for path, document in [("traces", traces(span(1, traceId=cid))), ("logs", logs(line, line))] * 2:
        body = ENCODERS[encoding](document)
        headers = {"content_encoding": "gzip"} if zipped else {}
        reply = send(
            f"{server.url}/v1/{path}", gzip.compress(body) if zipped else body, content_type=encoding, **headers
        )
        assert (reply.status, reply.headers["content-type"]) == (200, encoding)
        assert reply.body == (b"{}" if encoding == JSON else b"")
        assert stored(server.store, cid=cid)
    assert [event["kind"] for event in stored(server.store, cid=cid)] == ["log", "log", "span"]


def test_a_retry_that_overtakes_its_first_try_is_stored_once(server, cid):
    batch = traces(*(span(number, traceId=cid) for number in range(1, 51)))
    with receiving(server.store) as other, ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda url: send(f"{url}/v1/traces", batch), [server.url, other] * 2))
    assert {reply.status for reply in replies} == {200}
    assert len(stored(server.store, cid=cid)) == 50


@pytest.mark.parametrize("encoding", ENCODERS)
def test_metrics_and_empty_requests_are_accepted(server, encoding):
    before = len(stored(server.store))
    assert send(f"{server.url}/v1/metrics", b'{"resourceMetrics": [{}]}', content_type=encoding).status == 200
    assert send(f"{server.url}/v1/traces", b"", content_type=encoding).status == 200
    assert len(stored(server.store)) == before


def test_a_bad_span_is_counted_and_the_rest_is_kept(server, cid):
    bad = [span(2, traceId="00" * 16), span(3, traceId="abcd")]
    reply = send(f"{server.url}/v1/traces", protobuf(traces(*bad, span(1, traceId=cid))))
    partial = ExportTraceServiceResponse.FromString(reply.body).partial_success
    assert (reply.status, partial.rejected_spans) == (200, 2) and "trace id" in partial.error_message
    bad += [None, span(5, traceId=cid, startTimeUnixNano="noon"), span(6, traceId=cid, status=[1])]
    reply = send(f"{server.url}/v1/traces", traces(*bad, span(4, traceId=cid.upper(), unknownField=1)))
    assert (reply.status, reply.json()["partialSuccess"]["rejectedSpans"]) == (200, "5")
    reply = send(f"{server.url}/v1/logs", logs(7, record("kept", traceId=cid)))
    assert reply.json()["partialSuccess"]["rejectedLogRecords"] == "1"
    assert len(stored(server.store, cid=cid)) == 3


def test_odd_values_cost_no_batch(server, cid):
    odd = [
        span(1, "cut \ud83d, whole 😀, spelt \\ud83d", traceId=cid),
        span(2, traceId=cid, startTimeUnixNano="9" * 30, endTimeUnixNano="9" * 31),
        span(3, traceId=cid, startTimeUnixNano="-" + "9" * 30),
        span(4, "x", {"big": 2**64, "nan": "NaN", "long": "x " * 200_000}, traceId=cid),
    ]
    reply = send(f"{server.url}/v1/traces", b"\xef\xbb\xbf" + ENCODERS[JSON](traces(*odd)), content_type=JSON)
    assert (reply.status, reply.json()) == (200, {})
    events = sorted(stored(server.store, cid=cid), key=lambda event: event["seq"])
    assert len(events) == 4 and events[0]["name"] == "cut \ufffd, whole 😀, spelt \\ud83d"
    assert "4 events" in server.ask("get_summary", id=cid)


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        (b'{"resourceSpans": [', {"content_type": JSON}, 400, "not JSON"),
        (b"[" * 100_000, {"content_type": JSON}, 400, "not JSON"),
        (b"[]", {"content_type": JSON}, 400, "not OTLP"),
        (b'{"resourceSpans": 1}', {"content_type": JSON}, 400, "must be a list"),
        (protobuf(traces(span(1)))[:-3], {}, 400, "cut short"),
        (b"plain", {"content_encoding": "gzip"}, 400, "gzip"),
        (gzip.compress(protobuf(traces(span(1))), mtime=0)[:-9], {"content_encoding": "gzip"}, 400, "gzip"),
        (b"x", {"content_encoding": "br"}, 415, "gzip"),
        (b"{}", {"content_type": "text/plain"}, 415, JSON),
        (b"x", {"content_length": str(MAX_BODY + 1)}, 413, "64 MiB"),
        (gzip.compress(bytes(2**20), mtime=0) * 1000, {"content_encoding": "gzip"}, 413, "after decompression"),
    ],
    ids=lambda given: "" if isinstance(given, bytes | dict) else str(given),
)
def test_a_bad_request_gets_its_status_and_a_cause(server, body, headers, status, cause):
    reply = send(f"{server.url}/v1/traces", body, **headers)
    assert reply.status == status and cause in message(reply)


def test_a_body_of_no_stated_length_has_the_same_limit(server):
    assert send(f"{server.url}/v1/traces", (bytes(2**20) for _ in range(65))).status == 413


def test_wrong_methods_and_paths(server):
    assert send(f"{server.url}/v1/traces").status == 405
    assert "/v1/traces" in message(send(f"{server.url}/v1/spans", traces()))


def test_a_store_that_cannot_be_written_asks_for_a_retry(store, capsys):
    store.path.touch()
    with receiving(store) as url:
        replies = [send(f"{url}/v1/traces", traces(span(1))) for _ in range(2)]
        assert [(reply.status, reply.headers["retry-after"]) for reply in replies] == [(503, "2")] * 2
        assert capsys.readouterr().err.count("Cannot write") == 1
        store.path.unlink()
        assert send(f"{url}/v1/traces", traces(span(1))).status == 200
    assert len(stored(store)) == 1


def test_nothing_unredacted_is_stored(server, cid):
    attributes = {
        "http.request.method": "GET",
        "url.path": "/users/ann@example.com",
        "url.query": "token=q7Zt0k",
        "http.request.header.x_api_key": ["k3yk3y"],
        "app.password": "hunter2",
    }
    query = {"db.statement": "UPDATE users SET password='s3cret%' WHERE id=88"}
    batch = traces(span(1, "GET", attributes, traceId=cid, kind=2), span(2, "q", query, traceId=cid))
    send(f"{server.url}/v1/traces", batch)
    send(f"{server.url}/v1/logs", logs(record("no route to postgres://app:pw99z@db/shop", traceId=cid)))
    assert len(stored(server.store, cid=cid)) == 3
    disk = everything_on_disk(server.store)
    assert not [word for word in (b"ann@", b"q7Zt0k", b"k3yk3y", b"hunter2", b"s3cret", b"pw99z") if word in disk]
