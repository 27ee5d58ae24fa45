"""The real OpenTelemetry SDKs and exporters."""

import os
import subprocess
from pathlib import Path

import pytest

from crumbs_mcp._render.phrases import duration
from crumbs_mcp._render.tokens import count_tokens
from tests.support.npm import copy_project
from tests.support.processes import python
from tests.support.serving import serving
from tests.support.stores import stored

SDK = """
    import logging
    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk._logs import LoggerProvider, LoggingHandler
    from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    traces, logs = TracerProvider(), LoggerProvider()
    traces.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(), max_queue_size=4096))
    logs.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
    trace.set_tracer_provider(traces)
    logging.getLogger("shop").addHandler(LoggingHandler(logger_provider=logs))
    span = trace.get_tracer("shop").start_as_current_span
"""


def exporting(server, **variables):
    settings = {"OTEL_EXPORTER_OTLP_ENDPOINT": server.url, "OTEL_SERVICE_NAME": "shop"}
    return os.environ | settings | variables


def by_kind(server, cid):
    return {event["kind"]: event for event in stored(server.store, cid=cid)}


@pytest.mark.parametrize(
    "variables",
    [{}, {"OTEL_SEMCONV_STABILITY_OPT_IN": "http", "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip"}],
    ids=["old names", "new names and gzip"],
)
def test_flask_through_the_python_exporter(server, cid, variables):
    source = f"""
    from flask import Flask
    from opentelemetry.instrumentation.flask import FlaskInstrumentor

    app = Flask("web")
    FlaskInstrumentor().instrument_app(app)

    @app.post("/orders/<int:number>")
    def pay(number):
        logging.getLogger("shop").warning("no rate for %d", number)
        return {{}}["rate"]

    app.test_client().post("/orders/7?step=2", headers={{"traceparent": "00-{cid}-{"1" * 16}-01"}})
    """
    python(SDK + source, env=exporting(server, **variables))
    events = by_kind(server, cid)
    request, thrown = events["http.server"], events["exception"]["data"]
    assert (request["name"], request["status"], request["parent"]) == ("POST /orders/<int:number>", "error", "1" * 16)
    assert (request["data"]["url"], request["data"]["status_code"]) == ("/orders/7?step=2", 500)
    assert (thrown["type"], thrown["handled"]) == ("KeyError", False)
    assert thrown["frames"][-1]["source"] == 'return {}["rate"]'
    assert (events["log"]["data"]["message"], events["log"]["parent"]) == ("no rate for 7", request["id"])


@pytest.fixture(scope="module")
def node_shop(tmp_path_factory):
    return copy_project(Path(__file__).with_name("otel_node"), tmp_path_factory.mktemp("node")) / "shop.cjs"


@pytest.mark.parametrize(("exporter", "compression"), [("http", "gzip"), ("http", "none"), ("proto", "gzip")])
def test_node_in_json_and_protobuf(server, node_shop, exporter, compression):
    environment = exporting(server, OTEL_EXPORTER_OTLP_COMPRESSION=compression)
    command = ["node", node_shop, f"exporter-trace-otlp-{exporter}"]
    cid = subprocess.check_output(command, env=environment, encoding="utf-8", timeout=120).strip()
    events = by_kind(server, cid)
    call, request = events["http.client"], events["http.server"]
    assert (request["name"], request["parent"], request["service"]) == ("GET /checkout", call["id"], "node-shop")
    assert call["data"]["url"].endswith("/checkout?step=2") and call["data"]["status_code"] == 500
    assert request["data"]["attributes"]["order.id"] == 1042
    frame = events["exception"]["data"]["frames"][-1]
    assert (Path(frame["file"]).name, frame["line"], frame["function"]) == ("shop.cjs", 19, "price")
    assert events["log"]["data"] == {"level": "warning", "message": "no items for 注文"}
    summary = server.ask("get_summary", id=cid)
    assert "Cannot read properties of undefined" in summary and "shop.cjs:19" in summary


def test_a_failing_trace_among_2000_healthy_spans_is_told_whole_in_under_1000_tokens():
    source = """
    def price(rate):
        return 1200 * rate

    def check_out(order, rate):
        request = {"http.request.method": "POST", "http.route": "/checkout", "order.id": order}
        with span("click", attributes={"event_type": "click", "target_element": "BUTTON", "target_text": "Pay now"}):
            with span("POST", kind=trace.SpanKind.SERVER, attributes=request) as served:
                served.set_attribute("http.response.status_code", 200 if rate else 500)
                for start in ("SELECT * FROM orders", "UPDATE orders SET state = 'paying'"):
                    sql = f"{start} WHERE ref = '{order}'"
                    with span("query", attributes={"db.system.name": "postgresql", "db.query.text": sql}):
                        pass
                price(rate)

    for number in range(501):
        try:
            check_out(*(("ORD-8842", None) if number == 250 else (f"FINE-{number}", 0.08)))
        except TypeError:
            pass
    """
    with serving(Path.cwd()) as server:
        python(SDK + source, env=exporting(server, OTEL_EXPORTER_OTLP_TIMEOUT="120"))
        summary = server.ask("get_summary")
    print(summary, count_tokens(summary))
    assert sum(event["status"] == "ok" for event in stored(server.store)) >= 2000
    line = Path("app.py").read_text().split("\n").index("    return 1200 * rate") + 1
    [request] = [event for event in stored(server.store, "http.server") if event["status"] == "error"]
    told = ("Pay now", "POST /checkout", "500", duration(request["duration_ms"]), "TypeError: unsupported operand")
    told += (f"app.py:{line}", "UPDATE orders SET state = 'paying'", "order.id", "ORD-8842")
    assert [fact for fact in told if fact not in summary] == []
    assert "FINE-" not in summary and count_tokens(summary) < 1000
