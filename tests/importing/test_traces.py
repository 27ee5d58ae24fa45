import pytest

from tests.support import otlp
from tests.support.sample_files import TRACES, imported, jaeger, jaeger_span, json_lines, summary_of, zipkin_span
from tests.support.stores import stored


@pytest.mark.parametrize("form", TRACES)
def test_each_format_gives_the_same_bundle(form, store, library):
    result = imported(store, TRACES[form])
    assert (result.format, list(result.bundles)) == (form.split()[0], [otlp.TRACE])
    request, query = stored(store)
    assert (request["kind"], request["name"], request["data"]["status_code"]) == ("http.server", "POST /pay", 500)
    assert (query["kind"], query["parent"], query["service"]) == ("db.query", request["id"], "shop")
    assert (query["ts"], query["duration_ms"]) == ("2026-03-02T10:15:04.002000Z", 5)
    assert summary_of(library, result).findings[0].title == "SELECT orders failed: «deadlock»"


def test_a_trace_is_joined_across_files_and_formats(store, library):
    imported(store, otlp.traces(otlp.span(1, "pay", ms=50)))
    imported(store, jaeger(jaeger_span(2, "charge", {}, 1, "p2")))
    imported(store, [zipkin_span(3, "book", {"error": "locked"}, 2, "ledger")])
    result = imported(store, otlp.logs(otlp.record("retrying", traceId=otlp.TRACE, spanId=f"{3:016x}")))
    assert [(e["name"], e.get("parent", "")[-1:]) for e in stored(store, "span")] == [
        ("pay", ""),
        ("charge", "1"),
        ("book", "2"),
    ]
    assert stored(store, "log")[0]["cid"] == otlp.TRACE
    services = "ledger (1 step, 1 failed, 5 ms), shop (1 step, 45 ms), bank (1 step, "
    assert services in summary_of(library, result).text


def test_each_trace_of_a_file_is_a_bundle_and_what_is_left_out_is_counted(store):
    other = otlp.traces(otlp.span(1, traceId="ab" * 16), otlp.span(2, spanId=""))
    result = imported(store, json_lines(otlp.traces(otlp.span(1)), {"resourceMetrics": []}, other) + '{"resourceSp')
    assert list(result.bundles) == [otlp.TRACE, "ab" * 16]
    assert [remark[:30] for remark in result.remarks] == [
        "skipped 1 record: metrics are ",
        "skipped 1 record: A span needs",
        "skipped 1 record: not a whole ",
    ]


def test_the_two_halves_of_a_zipkin_call_stay_two_events(store):
    server = zipkin_span(1, "serve", {}, service="bank", kind="SERVER", shared=True)
    late_tags = {key: held for key, held in zipkin_span(1, "call", {"order": "7"}).items() if key != "timestamp"}
    imported(store, [server, zipkin_span(1, "call", {}, kind="CLIENT"), late_tags, zipkin_span(2, "in", {}, 1, "bank")])
    events = {event["name"]: event for event in stored(store)}
    assert len(stored(store)) == 3 and events["call"]["data"]["attributes"] == {"order": "7"}
    assert (events["serve"]["parent"], events["in"]["parent"]) == (events["call"]["id"], events["serve"]["id"])


def test_an_opentracing_error_log_is_an_exception(store):
    fields = {"event": "error", "error.kind": "KeyError", "message": "tax"}
    log = {"timestamp": 1, "fields": [{"key": key, "value": value} for key, value in fields.items()]}
    imported(store, jaeger(jaeger_span(1, "price", {"error": True}, logs=[log])))
    (thrown,) = stored(store, "exception")
    assert (thrown["data"]["type"], thrown["data"]["message"]) == ("KeyError", "tax")
