"""OTLP over gRPC."""

import os
import subprocess
from contextlib import closing, contextmanager

import grpc
import pytest
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from crumbs_core.storage.postgres.tokens import create_token, revoke_token
from crumbs_ingest.receiver.background import receiving
from crumbs_ingest.receiver.grpc import _SERVICES
from tests.intake.conftest import READ, WRITE, greeting_of
from tests.intake.envelopes import envelope, error
from tests.support.otlp import TRACE, protobuf, send, span, traces
from tests.support.processes import CRUMBS, python
from tests.support.stores import stored
from tests.support.team import shared_team

SDK = """
    import logging
    from opentelemetry.exporter.otlp.proto.grpc._log_exporter import OTLPLogExporter
    from opentelemetry.exporter.otlp.proto.grpc.metric_exporter import OTLPMetricExporter
    from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk._logs import LoggerProvider, LoggingHandler
    from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
    from opentelemetry.sdk.metrics.export import MetricsData
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    traces, logs = TracerProvider(), LoggerProvider()
    traces.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    logs.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
    logging.getLogger("shop").addHandler(LoggingHandler(logger_provider=logs))
    with traces.get_tracer("shop").start_as_current_span("pay") as span:
        logging.getLogger("shop").warning("no rate")
    print(f"{span.context.trace_id:032x}", OTLPMetricExporter().export(MetricsData([])).name)
"""


def export(url, body, token=WRITE, service="opentelemetry.proto.collector.trace.v1.TraceService", **options):
    with grpc.insecure_channel(url.removeprefix("http://")) as channel:
        call = channel.unary_unary(f"/{service}/Export")
        reply = call(body, metadata=[("authorization", f"Bearer {token}")] if token else [], timeout=60, **options)
    return ExportTraceServiceResponse.FromString(reply)


@contextmanager
def refused(code):
    with pytest.raises(grpc.RpcError) as raised:
        yield raised
    assert raised.value.code().name == code


def exported(url, **variables):
    settings = {"OTEL_EXPORTER_OTLP_ENDPOINT": url, "OTEL_EXPORTER_OTLP_TIMEOUT": "60", **variables}
    cid, metrics = python(SDK, env=os.environ | settings).stdout.split()
    assert metrics == "SUCCESS"
    return cid


def test_the_real_exporter_with_gzip_and_a_token(server, greeting):
    headers = f"authorization=Bearer%20{WRITE}"
    cid = exported(greeting[0], OTEL_EXPORTER_OTLP_HEADERS=headers, OTEL_EXPORTER_OTLP_COMPRESSION="gzip")
    assert [event["kind"] for event in stored(server.store, cid=cid)] == ["span", "log"]


def test_the_receiver_of_crumbs_run_takes_both_protocols_on_one_port(store):
    with receiving(store) as url:
        cid = exported(url)
        assert send(f"{url}/v1/traces", traces(span(1))).status == 200
    assert [event["kind"] for event in stored(store, cid=cid)] == ["span", "log"]


def test_what_can_be_read_is_stored_once_before_the_reply(server, greeting, cid):
    large = {f"part.{number}": "a " * 100_000 for number in range(25)}  # past gRPC's own limit of 4 MB
    body = protobuf(traces(span(1, traceId=cid), span(2, attributes=large, traceId="00" * 16)))
    for _ in range(2):
        assert export(greeting[0], body).partial_success.rejected_spans == 1
        assert len(stored(server.store, cid=cid)) == 1


def test_refusals(server, greeting, cid):
    body = protobuf(traces(span(1, traceId=cid)))
    for token, code in ((None, "UNAUTHENTICATED"), ("other", "UNAUTHENTICATED"), (READ, "PERMISSION_DENIED")):
        with refused(code):
            export(greeting[0], body, token)
    with refused("INVALID_ARGUMENT"):
        export(greeting[0], b"\xff\xff\xff")
    with refused("RESOURCE_EXHAUSTED") as raised:
        export(greeting[0], bytes(65 * 2**20), compression=grpc.Compression.Gzip)
    assert "grpc-status-details-bin" not in dict(raised.value.trailing_metadata())
    assert not stored(server.store, cid=cid)


def retry_seconds(error):
    status = Status.FromString(dict(error.trailing_metadata())["grpc-status-details-bin"])
    assert (status.code, status.message) == (error.code().value[0], error.details())
    retry = RetryInfo()
    assert status.details[0].Unpack(retry)
    return retry.retry_delay.seconds


def test_a_failed_write_says_when_to_try_again(store):
    store.path.write_text("no folder", encoding="utf-8")
    with receiving(store) as url, refused("UNAVAILABLE") as raised:
        export(url, protobuf(traces(span(1))))
    assert retry_seconds(raised.value) > 0


def test_on_a_team_s_server_a_token_leads_to_its_project_and_has_its_own_rate(cid):
    team = shared_team()
    ours, theirs = team.project(), team.project()
    with team.serving("--grpc-port", "0", "--bytes-per-minute", "4kB") as server:
        url, body = greeting_of(server)[0], protobuf(traces(span(1, attributes={"text": "a " * 50_000})))
        export(url, body, ours.write)
        with refused("RESOURCE_EXHAUSTED") as raised:
            export(url, body, ours.write)
        revoked = create_token(team.database, ours.name, "write")[1]
        revoke_token(team.database, revoked)
        unknown = (None, "nonsense", ours.write[:-8] + "0" * 8, revoked)
        for service in _SERVICES:
            for token, code in (dict.fromkeys(unknown, "UNAUTHENTICATED") | {ours.read: "PERMISSION_DENIED"}).items():
                with refused(code):
                    export(url, protobuf(traces(span(2, traceId=cid))), token, service)
        export(url, protobuf(traces(span(1, traceId=cid))), theirs.write)
        tunnelled = envelope(("event", error(cid)), header={"dsn": f"https://{theirs.write}@crumbs.test/1"})
        assert send(f"{server.url}/api/1/envelope/", tunnelled, content_type="text/plain").status == 200
    assert retry_seconds(raised.value) > 60 and server.process.returncode == 0
    for project, events in ((ours, {TRACE: 1}), (theirs, {cid: 6})):
        with closing(project.store.reader()) as reader:
            assert {name: len(bundle.events) for name, bundle in reader.load([TRACE, cid]).items()} == events


def test_a_port_is_not_shared_with_another_server(greeting):
    port = greeting[0].rpartition(":")[2]
    result = subprocess.run([CRUMBS, "serve", "--port", "0", "--grpc-port", port], capture_output=True, timeout=60)
    assert result.returncode and b"is in use" in result.stderr and b"--grpc-port" in result.stderr
