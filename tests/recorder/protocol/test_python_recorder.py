"""The Python recorder writes the golden frames, in the marshal encoding, and reads the golden replies."""

import base64
import json
import marshal
import sys
from pathlib import Path

import pytest

from tests.support.processes import python
from tests.support.protocol import SPEC, golden, payloads

FAKE_HELPER = f"""#!{sys.executable}
import json, os, sys
sys.path.insert(0, {str(SPEC.parents[1])!r})
from tests.support.protocol import frame, payloads
hello, ack = json.loads(os.environ["REPLIES"])
with open("sent", "ab", buffering=0) as sent:
    for number, payload in enumerate(payloads(sys.stdin.buffer)):
        sent.write(frame(payload))
        os.write(0, frame(ack if number else hello))
"""
LOGIN = """\
import io, sqlite3, pydantic
import crumbs_recorder as crumbs

crumbs.init("shop", release="2.4.0")
db = sqlite3.connect(":memory:")
db.executescript("CREATE TABLE users (id INTEGER PRIMARY KEY, password); INSERT INTO users VALUES (7, 'c0rrect-h0rse')")
body = b'{"user": "ann", "password": "tr0ub4dor"}'
environ = {"REQUEST_METHOD": "POST", "PATH_INFO": "/login", "wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": "40"}
environ["HTTP_TRACEPARENT"] = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
hint = pydantic.TypeAdapter(pydantic.SecretStr)


@crumbs.wsgi
def app(environ, start_response):
    environ["wsgi.input"].read()
    db.execute("SELECT u.id AS a, u.password AS b FROM users u WHERE u.id = ?", (7,)).fetchall()
    answer = hint.validate_python("blue heron").get_secret_value()
    crumbs.log("state", "checked", {"tried": "tr0ub4dor", "hint": answer, "ratio": float("nan"), "avatar": b"\\0\\1"})
    start_response("200 OK", [("Content-Type", "text/plain")])
    return [b"welcome"]


app(environ, lambda status, headers: None)
assert crumbs.flush(60)
"""
REPORT = """
import crumbs_recorder as crumbs
crumbs.init("shop")
with crumbs.bundle("report", id="nightly-report"):
    crumbs.attach("totals", {"orders": [1, 2, 3]})
assert crumbs.flush(60)
"""
PROGRAMS = {"batch-request": LOGIN, "batch-attachment": REPORT}


@pytest.fixture
def answer_with(project, monkeypatch):
    """Puts a program in the helper's place, which saves the frames that it gets and gives fixed replies."""
    (project / "helper").write_text(FAKE_HELPER, encoding="utf-8")
    (project / "helper").chmod(0o755)
    monkeypatch.setenv("CRUMBS_PYTHON", str(project / "helper"))
    monkeypatch.setenv("CRUMBS_TRACE_CODE", "0")
    return lambda hello, ack: monkeypatch.setenv("REPLIES", json.dumps([hello, ack]))


def as_json(encoded):
    """What an event in the marshal encoding would be in JSON."""
    event = {name: value for name, value in marshal.loads(encoded).items() if value is not None}
    for name, value in list(event["data"].items()):
        if isinstance(value, bytes):
            event.setdefault("base64", {})[name] = base64.b64encode(event["data"].pop(name)).decode()
    return json.loads(json.dumps(event))


def comparable(events):
    """The finished events, with the type in place of each value that differs from run to run."""
    events = sorted((event for event in events if "phase" not in event), key=lambda event: event["ts"])
    places = {event["id"]: place for place, event in enumerate(events)}
    for event in events:
        event.update({name: places.get(event[name], event[name]) for name in ("id", "parent") if name in event})
        for holder, name in ((event, "ts"), (event, "duration_ms"), (event["data"], "database")):
            if name in holder:
                holder[name] = type(holder[name])
    return events


@pytest.mark.parametrize("name", PROGRAMS)
def test_it_writes_the_golden_frames(answer_with, store, name):
    hello, expected = {**golden("hello"), "encoding": "marshal"}, golden(name)
    answer_with(hello, golden("ack"))
    python(PROGRAMS[name])
    with Path("sent").open("rb") as sent:
        first, *rest = payloads(sent)
    batches = list(map(marshal.loads, rest))
    events = [as_json(event) for batch in batches for event in batch["events"]]
    assert json.loads(first) == hello
    assert comparable(e for e in events if e["cid"] == expected["events"][0]["cid"]) == comparable(expected["events"])
    assert batches[-1] == {**golden("batch-flush"), "store": str(store.path), "release": expected.get("release")}


def test_a_refused_hello_is_reported_once_and_costs_only_the_events(answer_with):
    refused = golden("hello-refused")
    answer_with(refused, {"type": "ack", "error": refused["error"]})
    result = python("import crumbs_recorder as crumbs; crumbs.log('state', 'x'); assert crumbs.flush(60) is False")
    assert result.stderr == f"crumbs: {refused['error']}\n"
