"""Sentry's real SDKs, which are given only a DSN."""

import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from tests.intake.conftest import READ, WRITE
from tests.support.llm_server import Say, serve
from tests.support.npm import copy_project
from tests.support.stores import everything_on_disk, stored

HERE = Path(__file__).parent
PRIVATE = (b"marmalade", b"plantain", b"lovelace", b"84.12.99.7", b"attached55")


def bundles_of(server, service, command, dsn, folder, **variables):
    environment = {"PATH": os.environ["PATH"], "SENTRY_DSN": dsn.replace("WRITE_TOKEN", WRITE), **variables}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    bundles = defaultdict(list)
    for event in stored(server.store):
        if event.get("service") == service:
            bundles[event["cid"]].append(event)
    assert not [part for part in PRIVATE if part in everything_on_disk(server.store)]
    return list(bundles.values())


def having(bundles, name):
    (found,) = [events for events in bundles if any(event["name"] == name for event in events)]
    return found


def kinds(events):
    return sorted(event["kind"] for event in events)


@pytest.fixture(scope="module")
def traced(server, greeting):
    with serve([Say(calls=[("weather", {"city": "Oslo"})]), Say("It rains.")]) as model:
        return bundles_of(server, "shop", [sys.executable, "shop.py", "1"], greeting[1], HERE, **model.env)


def test_a_failed_request_is_one_bundle_and_is_compared_with_those_that_passed(server, traced):
    events = having(traced, "AttributeError")
    assert kinds(events) == ["db.query", "exception", "http.server", "log", "state"]
    (request,) = [event for event in events if event["kind"] == "http.server"]
    assert (request["environment"], request["host"], request["data"]["release"]) == ("staging", "web-1", "shop@1.4.0")
    assert {event.get("parent") for event in events} == {None, request["id"]}
    summary = server.ask("get_summary", READ, id=request["cid"])
    assert summary.startswith("FAILED  POST /orders/<int:number> -> 500")
    for part in ("in pay", "row = null", 'but «"TEN"» in all 5 passing runs', 'coupon: "GONE"', 'params: ["GONE"]'):
        assert part in summary


def test_errors_under_the_trace_id_of_a_process_stay_apart(traced):
    assert kinds(having(traced, "ValueError")) == kinds(having(traced, "TypeError")) == ["exception", "span"]


def test_model_calls_become_a_conversation(traced):
    events = having(traced, "GET /advice")
    said = [(event["data"]["role"], event["data"]["text"]) for event in events if event["kind"] == "message"]
    assert said == [("user", "Is it raining?"), ("assistant", "It rains.")]
    assert [event["data"]["arguments"] for event in events if event["kind"] == "tool.call"] == [{"city": "Oslo"}]
    assert [event["data"].get("refusal") for event in events if event["kind"] == "llm.call"] == [None, None]


def test_without_tracing_an_error_has_its_request_and_its_query(server, greeting):
    dsn = greeting[1].removesuffix("1") + "untraced/1"
    events = having(bundles_of(server, "untraced", [sys.executable, "shop.py"], dsn, HERE), "AttributeError")
    assert kinds(events) == ["db.query", "exception", "http.server", "log"]
    summary = server.ask("get_summary", READ, id=events[0]["cid"])
    for part in ("FAILED  POST /orders/<int:number>", "row = null", 'coupon: "GONE"', 'with «["GONE"]»'):
        assert part in summary


def test_express(server, greeting, tmp_path):
    bundles = bundles_of(server, "till", ["node", "till.cjs"], greeting[1], copy_project(HERE / "express", tmp_path))
    events = having(bundles, "TypeError")
    assert kinds(events).count("http.server") == 1
    summary = server.ask("get_summary", READ, id=events[0]["cid"])
    assert summary.startswith("FAILED  POST /orders/:number -> 500")
    for part in ("coupon.percent", 'Input body.coupon is «"GONE"», but «"TEN"» in all 5 passing runs', "paying"):
        assert part in summary
    chained, group = (having(bundles, name) for name in ("Error", "AggregateError"))
    assert "Caused by «RangeError: port 9»" in server.ask("get_summary", READ, id=chained[0]["cid"])
    assert "In the group: «TypeError: south»" in server.ask("get_summary", READ, id=group[0]["cid"])
    assert kinds(chained).count("exception") == kinds(group).count("exception") == 1
