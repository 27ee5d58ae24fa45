"""Sentry's events: from the real SDK, and in the shapes that its server gives."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.sample_files import imported, json_lines, summary_of
from tests.support.stores import everything_on_disk, stored

APP = """
import flask, sentry_sdk
from sentry_sdk.integrations.flask import FlaskIntegration

class ToOutput(sentry_sdk.transport.Transport):
    def capture_envelope(self, envelope):
        for item in envelope.items:
            if item.type == "event":
                print(item.get_bytes().decode())

sentry_sdk.init(
    "http://key@127.0.0.1:9/1", transport=ToOutput, auto_enabling_integrations=False, integrations=[FlaskIntegration()]
)
app = flask.Flask("pumps")

@app.post("/pumps/<int:number>")
def start(number):
    sentry_sdk.add_breadcrumb(category="pumps", message="priming")
    db_password = "Qx4marm" + "alade27"
    try:
        return {}[number]
    except KeyError as error:
        raise LookupError(f"no pump behind {db_password}") from error

app.test_client().post("/pumps/7?fast=1", json={"litres": 9})
try:
    1 / 0
except ZeroDivisionError:
    sentry_sdk.capture_exception()
"""
EVENT_ID, TRACE = "ab" * 16, "cd" * 16


def test_events_of_the_real_sdk(store, library):
    Path("app.py").write_text(APP, encoding="utf-8")
    printed = subprocess.run([sys.executable, "app.py"], capture_output=True, check=True).stdout
    crashed, caught = map(json.loads, printed.splitlines())
    result = imported(store, crashed)
    assert list(result.bundles) == [crashed["contexts"]["trace"]["trace_id"]]
    summary = summary_of(library, result)
    assert summary.status == "failed" and summary.findings[0].title == "«LookupError: no pump behind <secret>»"
    for part in ("POST /pumps/7?fast=1", "litres: 9", "in start", "number = 7", "Caused by «KeyError: 7»", "priming"):
        assert part in summary.text
    assert b"marmalade" not in everything_on_disk(store)
    assert summary_of(library, imported(store, caught)).findings[0].title.endswith("by zero» was caught")
    assert not imported(store, printed).bundles.total()


FRAME = {"filename": "pump.js", "function": "start", "vars": {"litres": 9}}
CRUMBS = {"values": [{"type": "http", "timestamp": 1772446503, "data": {"method": "GET", "url": "http://a.test/b"}}]}
REQUEST = {"method": "POST", "url": "http://a.test/pumps", "headers": [["Cookie", "sid=Qx4marmalade27"]]}
REQUEST |= {"data": [["password", "Zz9plantain31"]]}


def thrown(frame):
    error = {"type": "TypeError", "value": "dry", "mechanism": {"handled": False}}
    return {"values": [error | {"stacktrace": {"frames": [FRAME | frame]}}]}


SHOWN = {
    "event_id": EVENT_ID,
    "platform": "node",
    "timestamp": 1772446504.0,
    "contexts": {"trace": {"trace_id": TRACE}},
    "tags": [["level", "error"]],
    "exception": thrown({"lineno": 3, "context_line": "  prime()", "in_app": True}),
    "breadcrumbs": CRUMBS,
    "request": REQUEST | {"query_string": [["fast", "1"]]},
}
FROM_API = {
    "eventID": EVENT_ID,
    "dateCreated": "2026-03-02T10:15:04Z",
    "contexts": SHOWN["contexts"],
    "tags": [{"key": "level", "value": "error"}],
    "entries": [
        {"type": "exception", "data": thrown({"lineNo": 3, "context": [[2, "{"], [3, "  prime()"]], "inApp": True})},
        {"type": "breadcrumbs", "data": CRUMBS},
        {"type": "request", "data": REQUEST | {"query": [["fast", "1"]]}},
    ],
}


@pytest.mark.parametrize("content", [SHOWN, FROM_API, [FROM_API], json_lines(SHOWN)], ids=["ui", "api", "list", "line"])
def test_the_server_s_shapes_give_the_same_events(content, store):
    assert list(imported(store, content).bundles) == [TRACE]
    (request,), (called,), (error,) = (stored(store, kind) for kind in ("http.server", "http.client", "exception"))
    assert (request["name"], request["data"]["url"], request["status"]) == ("POST /pumps", "/pumps?fast=1", "error")
    assert (called["name"], called["ts"]) == ("GET http://a.test/b", "2026-03-02T10:15:03.000000Z")
    frame = {"file": "pump.js", "line": 3, "function": "start", "source": "prime()", "in_app": True}
    frames = [frame | {"locals": {"litres": 9}}]
    assert error["data"] == {"type": "TypeError", "message": "dry", "frames": frames, "handled": False}
    assert not [part for part in (b"marmalade", b"plantain") if part in everything_on_disk(store)]


def test_a_message_is_judged_by_its_level_and_a_log_with_event_ids_stays_a_log(store, library):
    event = {"event_id": EVENT_ID, "platform": "go", "level": "error", "message": "pump stalled"}
    summary = summary_of(library, imported(store, event))
    assert summary.status == "failed" and "pump stalled" in summary.findings[0].title
    assert imported(store, json_lines({"event_id": TRACE, "level": "info", "message": "up"})).format == "log"


def test_a_message_s_template_is_filled_in(store):
    entry = {"message": "pump %s stalled at %.1f bar after %d", "params": ["north", 2.5]}
    imported(store, {"event_id": EVENT_ID, "platform": "python", "logentry": entry})
    assert stored(store, "log")[0]["data"]["message"] == "pump north stalled at 2.5 bar after %d"


def test_a_query_s_parameters_are_masked_by_their_columns(store):
    crumb = {"category": "query", "message": "UPDATE t SET plan = %s, password = %s"}
    crumbs = {"values": [crumb | {"data": {"db.params": ["gold", "marzipan"]}}]}
    event = {"event_id": "c" * 32, "platform": "python", "timestamp": 1772446500, "message": "saved"}
    imported(store, event | {"breadcrumbs": crumbs})
    assert b'["gold","<secret>"]' in everything_on_disk(store) and b"marzipan" not in everything_on_disk(store)
