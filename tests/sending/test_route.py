"""What the `append` route takes from whoever has a write token."""

import gzip
import time
from hashlib import sha256

import httpx2
import orjson
import pytest

from crumbs_core.storage.files.store import FileStore
from crumbs_core.storage.maintenance.opening import maintenance_of
from crumbs_ingest.receiver.appending import Appender
from crumbs_ingest.receiver.bodies import Refusal
from crumbs_mcp import Library
from tests.sending.conftest import TOKENS
from tests.support.stores import T0, stored


def line(cid="run", id="e1", ts=T0, beside=None, **fields):
    fields = {"kind": "note", "name": id, "data": {}} | fields
    return orjson.dumps({"cid": cid, "id": id, "ts": ts, "fields": fields} | (beside or {})) + b"\n"


def with_attachment(content, **changes):
    reference = {"sha256": sha256(content.encode()).hexdigest(), "size": len(content), "media_type": "application/json"}
    return line(attachment=reference | changes, beside={"attachment": content})


@pytest.fixture
def store():
    return FileStore()


@pytest.fixture
def append(store):
    return Appender(store)


BAD = {
    "no JSON": b"{\n",
    "no object": b"[]\n",
    "a path as the bundle": line(cid="../up"),
    "a long id": line(id="x" * 2000),
    "a time as text": line(ts="now"),
    "its own seq": line(seq=9),
    "its own hash": line(hash="0" * 64),
    "a later version": line(v=99),
    "no name": line(name=None),
    "data as a list": line(data=[]),
    "an unknown phase": line(phase="end"),
    "a status as a list": line(status=[]),
    "a service as a number": line(service=1),
    "half a link": line(links=[{"cid": "a"}]),
    "deep data": line(data={"a": orjson.loads("[" * 200 + "]" * 200)}),
    "a wrong digest": with_attachment("[1]", sha256="0" * 64),
    "a path as the digest": with_attachment("[1]", sha256="../key"),
    "a wrong size": with_attachment("[1]", size=4),
    "an attachment that is no JSON": with_attachment("<html>"),
    "a deep attachment": with_attachment("[" * 200 + "]" * 200),
    "an attachment that no event names": line(beside={"attachment": "[1]"}),
    "a missing attachment": line(attachment={"sha256": "0" * 64, "size": 1, "media_type": "application/json"}),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_batch_with_a_bad_event_is_refused_whole(store, append, fault):
    with pytest.raises(Refusal) as refusal:
        append(line(id="good") + BAD[fault])
    assert (refusal.value.status, stored(store)) == (422, [])


def test_duplicates_and_later_aliases_are_left_out_and_the_reply_is_always_the_same(store, append):
    request = line(kind="http.server", data={"span_ids": ["abc"]}, alias="Run 1")
    its_span = line(id="span", beside={"from_span": "abc"})
    replies = {append(body) for body in (request + its_span + request, its_span, line(id="e2", alias="Run 1"), b"")}
    append(with_attachment("[1]"))
    assert replies == {b"{}"}
    assert [(event["id"], event.get("alias")) for event in stored(store)] == [("e1", "Run 1"), ("e2", None)]
    assert not store.attachments.exists()


def test_a_forgotten_bundle_does_not_come_back_and_no_one_is_told(store, append):
    append(line())
    maintenance_of(store).erase(["run"])
    assert append(line() + line(cid="other")) == b"{}"
    assert [event["cid"] for event in stored(store)] == ["other"]


def test_pages_and_bodies_that_unpack_too_far_are_refused(server):
    def post(body, **headers):
        headers["authorization"] = f"Bearer {TOKENS['CRUMBS_WRITE_TOKEN']}"
        return httpx2.post(f"{server.url}/v1/store/append", content=body, headers=headers, trust_env=False).status_code

    assert post(line(cid="from-a-page"), origin="http://localhost:3000") == 403
    assert post(gzip.compress(bytes(2**20)) * 65, **{"content-encoding": "gzip"}) == 413
    assert post(line(cid="from-a-page") * 20_001) == 413
    assert stored(server.store, cid="from-a-page") == []


def start(append, release, at, environment="staging"):
    """A container starts and serves a request."""
    labels = {"service": "web", "environment": environment}
    proposed = line(f"d{at}", ts=T0 + at, kind="deploy", data={"release": release, "if_changed": True}, **labels)
    append(proposed + line(f"r{at}", ts=T0 + at + 1, kind="http.server", data={"release": release}, **labels))


def deploys(store):
    return [event["data"] for event in stored(store, "deploy")]


def test_a_release_is_one_deploy_however_many_containers_run_it(store, append):
    for at, release in enumerate(["1", "1", "2", "2", "2"]):
        start(append, release, at * 10)
    start(append, "2", 15)  # its spool came late
    start(append, "2", 20)  # its batch came twice
    start(append, "1", 60, "production")
    assert deploys(store) == [{"release": "2", "previous_release": "1"}]
    start(append, "1", 70)
    assert deploys(store)[1:] == [{"release": "1", "previous_release": "2"}]


def test_a_clock_that_is_years_ahead_hides_neither_the_next_deploy_nor_the_next_failure(store, append):
    ahead, now = int(time.time()) + 10**8, int(time.time())
    start(append, "1", 0)
    append(line("wrong", ts=ahead, kind="deploy", data={"release": "0"}, service="web", environment="staging"))
    start(append, "2", int(ahead - T0))
    start(append, "3", int(now + 50 - T0))
    assert {(one["release"], one.get("previous_release")) for one in deploys(store)} >= {("3", "2")}
    append(line("early", ts=ahead, kind="http.server", status="error"))
    assert Library(store.path).summary().id == "early"
    append(line("today", ts=now, kind="http.server", status="error"))
    assert Library(store.path).summary().id == "today"


def test_an_old_container_that_restarts_during_a_rolling_deploy_is_no_rollback(store, append):
    start(append, "1", 0)
    start(append, "2", 10)
    append(line("old", ts=T0 + 15, kind="http.server", data={"release": "1"}, service="web", environment="staging"))
    start(append, "1", 20)
    start(append, "2", 30)
    assert len(deploys(store)) == 1
    start(append, "1", 1000)
    assert len(deploys(store)) == 2
