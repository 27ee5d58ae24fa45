"""Requests that `node:http` serves, and those that it and `fetch` send."""

import gzip
import sys
from pathlib import Path

import pytest

from tests.support.node import run_node
from tests.support.processes import free_port

APP = Path(__file__).with_name("apps") / "plain"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("http")
    for path in APP.iterdir():
        (folder / path.name).write_bytes(path.read_bytes())
    (folder / "reply.gz").write_bytes(gzip.compress(b'{"packed": true}'))
    return run_node(folder, "node", "server.mjs", env={"PYTHON": sys.executable, "CLOSED_PORT": str(free_port())})


def served(recording, name):
    [event] = [event for event in recording.events("http.server") if event["name"] == name]
    return event


def calls(recording, name):
    return recording.events("http.client", served(recording, name)["cid"])


@pytest.mark.parametrize("client", ["fetch", "request"])
def test_a_call_joins_the_python_service_to_the_bundle(recording, client):
    [call] = calls(recording, f"GET /{client}")
    [python] = [event for event in recording.events("http.server", call["cid"]) if event["name"] == "POST /stock"]
    assert python["parent"] == call["id"] and call["parent"] == served(recording, f"GET /{client}")["id"]
    data = call["data"]
    assert (data["request_body"], data["response_body"]) == ({"sku": "A-1"}, {"left": 3})
    assert data["caller"].startswith("server.mjs:") and "traceparent" not in data["request_headers"]


def test_a_call_outside_any_request_has_no_traceparent(recording):
    assert "traceparent" not in served(recording, "GET /fetch")["data"]["request_headers"]


def test_only_loopback_and_named_hosts_get_a_traceparent(recording):
    assert "traceparent" not in served(recording, "GET /from-elsewhere")["data"]["request_headers"]


def test_the_applications_own_traceparent_stays(recording):
    assert served(recording, "GET /given")["cid"] == "a" * 32


def test_the_pages_cookie_gives_the_bundle(recording):
    assert served(recording, "GET /cookie")["cid"] == "c" * 32


def test_a_refused_connection_is_a_failed_call(recording):
    assert [(call["status"], call["data"]["error"][:27]) for call in calls(recording, "GET /refused")] == [
        ("error", "Error: connect ECONNREFUSED")
    ] * 2


def test_bodies_are_decompressed_and_cut(recording):
    assert served(recording, "GET /packed")["data"]["response_body"] == {"packed": True}
    data = served(recording, "POST /large")["data"]
    assert data["request_size"] == data["response_size"] == 1_000_000
    assert data["response_body"].endswith("<cut: 1000000 bytes in all>") and "echoed 1000000" in recording.stdout


def test_concurrent_requests_keep_their_own_events(recording):
    requests = [event for event in recording.events("http.server") if event["name"] == "POST /turn"]
    assert len(requests) == 20
    for event in requests:
        assert [log["data"]["message"] for log in recording.events("log", event["cid"])] == [
            event["data"]["request_body"]
        ]


def test_a_client_that_leaves_is_no_failure_but_a_reply_that_is_cut_off_is(recording):
    left, cut = served(recording, "GET /left"), served(recording, "GET /cut")
    assert (left["status"], left["data"]["disconnected"]) == ("unknown", True)
    assert (cut["status"], cut["data"]["cut_off"]) == ("error", True)
