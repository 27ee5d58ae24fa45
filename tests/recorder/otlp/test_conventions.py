"""What spans and log records become."""

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crumbs_core.model.schema import event_schema
from crumbs_core.parsing.stacks import parse_stack
from crumbs_ingest.otlp.decode import decode_json, decode_protobuf
from tests.support.otlp import CLIENT, FAILED, SERVER, TRACE, logs, protobuf, record, span, thrown, traces


def drafts(document):
    """Both encodings must agree."""
    signal = "traces" if "resourceSpans" in document else "logs"
    found = list(decode_protobuf(protobuf(document), signal).drafts())
    assert list(decode_json(document).drafts()) == found
    return found


@pytest.mark.parametrize(
    ("kind", "old", "new", "expected"),
    [
        (
            SERVER,
            {"http.method": "GET", "http.target": "/a/7?b=1", "http.status_code": "503"},
            {"http.request.method": "GET", "url.path": "/a/7", "url.query": "b=1", "http.response.status_code": 503},
            ("http.server", "GET /a/7", "error", {"method": "GET", "url": "/a/7?b=1", "status_code": 503}),
        ),
        (
            CLIENT,
            {"http.method": "PUT", "http.url": "https://pay.example/v1?b=1"},
            {"http.request.method": "PUT", "url.full": "https://pay.example/v1?b=1"},
            ("http.client", "PUT https://pay.example/v1", "ok", {"method": "PUT", "url": "https://pay.example/v1?b=1"}),
        ),
        (
            CLIENT,
            {"db.system": "mysql", "db.statement": "delete from carts"},
            {"db.system.name": "mysql", "db.query.text": "delete from carts"},
            (
                *("db.query", "DELETE carts", "ok"),
                {"system": "mysql", "statement": "delete from carts", "operation": "DELETE", "table": "carts"},
            ),
        ),
    ],
)
def test_old_and_new_names_give_the_same_event(kind, old, new, expected):
    for attributes in (old, new):
        [draft] = drafts(traces(span(1, "x", attributes, kind=kind)))
        assert (draft["kind"], draft["name"], draft["status"], draft["data"]) == expected


def test_a_span_keeps_its_links_release_and_own_attributes():
    own = {"order.id": 0, "gift": False, "rate": 0.5, "skus": ["a", 1], "box": {"size": ""}}
    given = span(2, "pack", own | {"session.id": "s1"}, links=[{"traceId": "ab" * 16, "spanId": "cd" * 8}])
    resource = {"service.version": "1.4", "vcs.ref.head.revision": "3f9c2e1", "process.pid": 7}
    [draft] = drafts(traces(given, resource=resource))
    assert draft["data"] == {"release": "1.4", "commit": "3f9c2e1", "attributes": own}
    assert (draft["links"], draft["session"]) == ([{"cid": "ab" * 16, "id": "cd" * 8}], "s1")
    assert draft["duration_ms"] == pytest.approx(5, abs=0.001)


def test_an_exception_is_unhandled_only_where_it_ended_the_request():
    events = [thrown("KeyError", "'rate'")]
    spans = [span(1, events=events, status=FAILED), span(2, parent=1, events=events, status=FAILED)]
    found = [draft["data"] for draft in drafts(traces(*spans, span(3, events=events))) if draft["kind"] == "exception"]
    assert [(data.get("handled"), data.get("propagated")) for data in found] == [
        (False, None),
        (None, True),
        (True, None),
    ]


def test_log_records():
    structured, plain, failure, logged = drafts(
        logs(
            record({"msg": "paid", "order": 7}, severityNumber=9, traceId=TRACE),
            record("slow", severityText="WARN"),
            record("", {"exception.type": "OSError", "exception.message": "full"}, severityNumber=17),
        )
    )
    assert structured["data"] == {"level": "info", "message": "paid", "attributes": {"order": 7}}
    assert plain["data"]["level"] == "warning" and structured["cid"] == TRACE != plain["cid"] == logged["cid"]
    assert (failure["name"], logged["status"], logged["data"]["message"]) == ("OSError", "error", "full")


PYTHON = """Traceback (most recent call last):
  File "/srv/rates.py", line 3, in rate
    return RATES[region]
KeyError: 'OR'

The above exception was the direct cause of the following exception:

Traceback (most recent call last):
  File "/srv/.venv/lib/python3.12/site-packages/flask/app.py", line 902, in dispatch
    return view()
  File "/srv/shop.py", line 41, in price
    raise NoRate(region) from error
    ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
NoRate: OR
"""
NODE = """NoRate: OR
    at async price (file:///srv/shop.js:41:9)
    at Array.map (<anonymous>)
    at /srv/node_modules/express/lib/layer.js:95:5 {
  [cause]: KeyError: OR
      at rate (/srv/rates.js:3:1)
"""
JAVA = """NoRate: OR
\tat com.shop.Shop.price(Shop.java:41)
\tat java.base/java.lang.Thread.run(Thread.java:840)
Caused by: KeyError: OR
\tat com.shop.Rates.rate(Rates.java:3)
\t... 2 more
"""


@pytest.mark.parametrize("text", [PYTHON, PYTHON.replace("\n", "\r\n"), NODE, JAVA], ids=["py", "crlf", "js", "java"])
def test_a_stack_gives_frames_outermost_first_and_its_cause(text):
    stack = parse_stack(text)
    library, own = stack["frames"]
    assert (stack["type"], library["in_app"], own["in_app"], own["line"]) == ("NoRate", False, True, 41)
    [cause] = stack["chain"]
    assert (cause["type"], cause["relation"], cause["frames"][-1]["line"]) == ("KeyError", "cause", 3)


def test_a_kind_and_a_status_may_be_numbers_in_quotes():
    request = {"http.request.method": "GET", "url.path": "/a"}
    [quoted] = decode_json(traces(span(1, attributes=request, kind=str(SERVER), status={"code": "2"}))).drafts()
    assert (quoted["kind"], quoted["status"]) == ("http.server", "error")


NAMES = """http.method http.request.method http.status_code http.url url.path url.query http.route server.port
    http.request.header.accept http.request.body.size db.statement db.system db.operation db.sql.table db.row_count
    db.query.parameter.0 event_type target_element target_text exception.type exception.message exception.stacktrace
    code.filepath code.lineno session.id error.type level event.name service.name service.version"""
SCHEMA = event_schema()
VALUES = st.recursive(
    st.text(max_size=8) | st.integers(-(2**63), 2**63 - 1) | st.booleans() | st.floats(allow_nan=False),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


@settings(max_examples=200)
@given(st.dictionaries(st.sampled_from(NAMES.split()), VALUES, min_size=4), st.integers(0, 5), VALUES)
def test_attributes_of_any_type_give_events_of_the_documented_shape(attributes, kind, body):
    documents = [traces(span(1, "x", attributes, kind=kind), resource=attributes), logs(record(body, attributes))]
    for document in documents:
        found = list(decode_json(document).drafts())
        assert found
        for draft in found:
            data_schema = SCHEMA["x-kinds"][draft["kind"]] | {"$defs": SCHEMA["$defs"]}
            jsonschema.Draft202012Validator(data_schema).validate(draft["data"])
