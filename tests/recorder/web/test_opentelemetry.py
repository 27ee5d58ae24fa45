"""Programs that have OpenTelemetry of their own."""

import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

from tests.support.processes import crumbs, free_port, recorded
from tests.support.serving import serving
from tests.support.stores import stored
from tests.support.web import requests_by_url

TRACE = "a" + "0" * 31


def run_shop(framework):
    """What the program saw of its own tracing."""
    shutil.copy(Path(__file__).with_name("apps") / "traced.py", ".")
    assert "crumbs: " not in crumbs("run", "--", sys.executable, "traced.py", framework).stderr
    return json.loads(Path("observed.json").read_text(encoding="utf-8"))


def check_one_bundle(store):
    checkout, tax = stored(store, "http.server")
    (call,), (thrown,), (query,) = (stored(store, kind) for kind in ("http.client", "exception", "db.query"))
    assert {event["cid"] for event in (checkout, tax, call, thrown, query)} == {TRACE}
    assert (checkout["status"], "parent" in checkout, tax["parent"]) == ("error", False, call["id"])
    assert call["data"]["response_body"] == tax["data"]["response_body"] == {"rate": None}
    assert thrown["data"]["handled"] is False and "locals" in thrown["data"]["frames"][-1]
    assert len(list(store.bundles.rglob("*.jsonl"))) - len(stored(store, "deploy")) == 2  # and the command's
    return checkout, call


@pytest.mark.parametrize("framework", ["flask", "django", "fastapi"])
def test_a_request_is_one_bundle_with_the_programs_own_ids_also_after_an_import(store, framework):
    observed = run_shop(framework)
    checkout, call = check_one_bundle(store)
    (price,) = [span for span in stored(store, "span") if span["name"] == "price"]
    assert (call["parent"], price["parent"]) == (price["id"], checkout["id"])
    assert checkout["data"]["attributes"] == {"order.id": 1042}
    (headers,) = observed["headers"]
    assert list(headers) == ["traceparent"] and headers["traceparent"].startswith(f"00-{TRACE}-{call['id']}-")
    if framework == "flask":
        early = [log for log in stored(store, "log", TRACE) if log["data"]["message"] == "before the span"]
        assert [log["parent"] for log in early] == [request["id"] for request in stored(store, "http.server")]
    before = stored(store)
    crumbs("import", "spans.pb")
    assert stored(store) == before


def test_spans_that_reach_the_stores_server_first_do_not_displace_the_recorded_request(store, project, monkeypatch):
    with serving(project) as server:
        monkeypatch.setenv("COLLECTOR", f"{server.url}/v1/traces")
        run_shop("flask")
    check_one_bundle(store)


def test_a_call_that_the_program_does_not_trace_changes_neither_ids_nor_sampling(store, monkeypatch):
    monkeypatch.setenv("PLAIN_CLIENTS", "1")
    observed = run_shop("flask")
    assert f"GET /tax {int(TRACE, 16) + 1:x}" in observed["spans"] and "traceparent" not in observed["headers"][0]
    check_one_bundle(store)


def test_a_request_that_the_program_does_not_sample_is_recorded_and_stays_unsampled(store, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "parentbased_always_off")
    observed = run_shop("flask")
    assert observed["spans"] == [] and observed["headers"][0]["traceparent"].endswith("-00")
    check_one_bundle(store)


def test_a_test_clients_request_and_its_spans_stay_in_the_bundle_that_makes_them(store):
    recorded("""
        import flask
        from opentelemetry import trace
        from opentelemetry.instrumentation.wsgi import OpenTelemetryMiddleware
        from opentelemetry.sdk.trace import TracerProvider
        from werkzeug.test import Client
        trace.set_tracer_provider(TracerProvider())
        app = flask.Flask("shop")
        @app.get("/<name>")
        def view(name):
            with trace.get_tracer("shop").start_as_current_span(name) as span:
                return f"{span.get_span_context().trace_id:032x}"
        with crumbs.bundle("check", id="check"):
            Client(OpenTelemetryMiddleware(app)).get("/inside").close()
        Client(OpenTelemetryMiddleware(app)).get("/outer-span", buffered=True)
        Client(app).get("/no-server-span", buffered=True)
    """)
    inside, *others = requests_by_url(store).values()
    assert inside["cid"] == "check" and [request["cid"] for request in others] == [
        request["data"]["response_body"] for request in others
    ]
    for request in (inside, *others):
        assert [span["name"] for span in request["inside"] if span.get("parent") == request["id"]] == [
            request["data"]["url"][1:]
        ]


class Collector(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self):
        self.names = []

    def Export(self, request, context):
        self.names += [span.name for span in request.resource_spans[0].scope_spans[0].spans]
        return trace_service_pb2.ExportTraceServiceResponse()


def test_an_exporter_over_grpc_that_is_set_in_a_dotenv_file_reaches_its_own_collector(store):
    source = """
import dotenv
dotenv.load_dotenv(".env")
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
provider.get_tracer("shop").start_span("restock", attributes={"sku": "k-1"}).end()
"""
    with ThreadPoolExecutor(1) as pool:
        server, collector = grpc.server(pool), Collector()
        trace_service_pb2_grpc.add_TraceServiceServicer_to_server(collector, server)
        port = server.add_insecure_port("127.0.0.1:0")
        Path(".env").write_text(f"OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:{port}\n", encoding="utf-8")
        server.start()
        try:
            crumbs("run", "--", sys.executable, "-c", source)
        finally:
            server.stop(None).wait()
    assert collector.names == ["restock"]
    assert [(span["name"], span["data"]["attributes"]) for span in stored(store, "span")] == [
        ("restock", {"sku": "k-1"})
    ]


def test_spans_and_log_records_are_recorded_once_although_no_collector_listens(store, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "0.1")
    recorded("""
        import logging
        from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk._logs import LoggerProvider, LoggingHandler
        from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
        traces, logs = TracerProvider(), LoggerProvider()
        traces.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        logs.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
        logging.getLogger("shop").addHandler(LoggingHandler(logger_provider=logs))
        logging.getLogger("shop").warning("outside")
        with traces.get_tracer("shop").start_as_current_span("restock"):
            logging.getLogger("shop").warning("through logging")
            logs.get_logger("shop").emit(body="through the API")
    """)
    (span,) = stored(store, "span")
    assert [log["data"]["message"] for log in stored(store, "log", span["cid"])] == [
        "through logging",
        "through the API",
    ]
    assert len([log for log in stored(store, "log") if log["data"]["message"] == "outside"]) == 1


def test_a_program_that_is_started_by_opentelemetry_instrument_is_recorded(store, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_EXPORTER", "console")
    monkeypatch.setenv("OTEL_METRICS_EXPORTER", "none")
    monkeypatch.setenv("OTEL_LOGS_EXPORTER", "none")
    monkeypatch.setenv("OTEL_PYTHON_DISABLED_INSTRUMENTATIONS", "django,fastapi,httpx,httpx2,requests")
    source = """
import flask, sqlite3
app = flask.Flask("shop")
@app.get("/stock")
def stock():
    return sqlite3.connect(":memory:").cursor().execute("SELECT 'kettle'").fetchall()
app.test_client().get("/stock", buffered=True)
"""
    launcher = Path(sys.executable).with_name("opentelemetry-instrument")
    printed = crumbs("run", "--", launcher, sys.executable, "-c", source).stdout
    (request,), (query,) = stored(store, "http.server"), stored(store, "db.query")
    assert request["data"]["response_body"] == [["kettle"]] and query["cid"] == request["cid"]
    assert printed.count(f'"trace_id": "0x{request["cid"]}"') == 2
