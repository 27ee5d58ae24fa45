"""Requests, routes and errors on Express and Fastify."""

import shutil
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.support.node import serving_node, wait_for_port
from tests.support.processes import crumbs, free_port
from tests.support.stores import everything_on_disk

WEB = Path(__file__).with_name("apps") / "web"
CART = {"items": [{"price": 5}], "password": "tr0ub4dor"}
PAGES = ("/api/shops/3/orders/9", "/wrapped?text={x", "/swallowed", "/missing", "/guarded/conflict")


def visit(folder, script, pages):
    port = free_port()
    with serving_node(folder, "node", script, env={"PORT": str(port)}) as recording:
        wait_for_port(port)
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as client:
            for tier in ("gold", "gold", "gold", "silver"):
                client.post(f"/carts/{tier}/total", json=CART | {"tier": tier})
            for page in pages:
                client.get(page)
    return recording


def request(recording, url):
    """A request's event, and the others of its bundle by kind."""
    [found] = [event for event in recording.events("http.server") if event["data"]["url"].startswith(url)]
    inside = recording.events(cid=found["cid"])
    return found, {kind: [event for event in inside if event["kind"] == kind] for kind in ("exception", "log")}


@pytest.fixture(scope="module", params=["web", "express4"])
def express(request, copy_app):
    folder = copy_app(request.param)
    for name in ("express.cjs", "prices.cjs"):
        shutil.copy(WEB / name, folder)
    return visit(folder, "express.cjs", PAGES)


def test_express_has_a_bundle_for_each_request_with_its_route_and_bodies(express):
    served = express.events("http.server")
    assert [(event["name"], event["data"]["status_code"], event["status"]) for event in served] == [
        *[("POST /carts/:id/total", 200, "ok")] * 3,
        ("POST /carts/:id/total", 500, "error"),
        ("GET /api/shops/:shop/orders/:order", 200, "ok"),
        ("GET /wrapped", 500, "error"),
        ("GET /swallowed", 500, "error"),
        ("GET /missing", 404, "ok"),
        ("GET /guarded/conflict", 409, "ok"),
    ]
    assert len({event["cid"] for event in served}) == len(served)
    data = served[0]["data"]
    assert data["request_body"] == {"items": [{"price": 5}], "password": "<secret>", "tier": "gold"}
    assert data["response_body"] == {"total": 4.5} and data["response_headers"]["x-powered-by"] == "Express"
    assert b"tr0ub4dor" not in everything_on_disk(express.store)


def test_an_error_has_its_source_line_column_and_locals(express):
    failed, inside = request(express, "/carts/silver")
    [error] = inside["exception"]
    assert error["data"]["frames"][-1] == {
        "file": "prices.cjs",
        "line": 6,
        "column": 26,
        "function": "total",
        "in_app": True,
        "source": "return sum * (1 - rate.percent / 100);",
        "locals": {"sum": 5, "rate": None, "items": [{"price": 5}], "tier": "silver"},
    }
    assert not any("recorder.cjs" in frame["file"] for frame in error["data"]["frames"])
    assert inside["log"][0]["data"] == {"level": "info", "message": "pricing 1 items", "caller": "express.cjs:9"}
    summary = express.library.summary(failed["cid"]).text
    assert "prices.cjs:6 in total" in summary and "rate = null" in summary and "Input body.tier" in summary


def test_an_error_has_its_cause(express):
    [error] = request(express, "/wrapped")[1]["exception"]
    [cause] = error["data"]["chain"]
    assert (cause["type"], cause["relation"]) == ("SyntaxError", "cause")
    assert cause["frames"][-1]["source"] == "JSON.parse(req.query.text);"


def test_a_500_has_the_error_that_the_handler_swallowed(express):
    [error] = request(express, "/swallowed")[1]["exception"]
    assert error["data"]["handled"] and error["data"]["frames"][-1]["locals"]["tier"] == "none"


def test_an_error_that_becomes_a_4xx_is_no_failure(express):
    assert [error["name"] for error in request(express, "/guarded")[1]["exception"]] == ["RangeError"]
    for url in ("/missing", "/guarded"):
        assert not express.library.summary(request(express, url)[0]["cid"]).text.startswith("FAILED")


def test_fastify_from_an_es_module(copy_app):
    recording = visit(copy_app("web"), "fastify.mjs", ("/private/7", "/hook", "/nowhere"))
    assert [(event["name"], event["data"]["status_code"]) for event in recording.events("http.server")] == [
        *[("POST /carts/:id/total", 200)] * 4,
        ("POST /carts/:id/total", 500),
        ("GET /private/:id", 401),
        ("GET /hook", 500),
        ("GET /nowhere", 404),
    ]
    injected = request(recording, "/carts/1/total?injected")[0]["data"]
    assert (injected["request_body"], injected["response_body"]) == ({"items": [], "tier": "gold"}, {"total": 0})
    inside = request(recording, "/carts/silver")[1]
    [error] = inside["exception"]
    assert error["data"]["frames"][-2]["locals"]["request"]["params"] == {"id": "silver"}
    log = inside["log"][0]
    assert (log["name"], log["data"]["level"], log["data"]["caller"]) == ("api", "warning", "fastify.mjs:11")
    assert b"4471" not in repr(log["data"]).encode()
    assert [error["name"] for error in request(recording, "/hook")[1]["exception"]] == ["RangeError"]


def test_a_bundled_server_runs_on_and_doctor_says_what_it_hides(copy_app):
    folder = copy_app("web")
    build = ["node_modules/.bin/esbuild", "express.cjs", "--bundle", "--platform=node", "--outfile=dist/server.cjs"]
    subprocess.run([*build, "--minify"], cwd=folder, check=True, capture_output=True)
    failed, inside = request(visit(folder, "dist/server.cjs", ()), "/carts/silver")
    assert (failed["name"], failed["status"]) == ("POST /carts/:id/total", "error")
    frame = inside["exception"][0]["data"]["frames"][-1]
    assert frame["file"] == "dist/server.cjs" and frame["column"] > 1 and "locals" not in frame
    report = crumbs("doctor", cwd=folder).stdout
    assert "PROBLEM: dist/server.cjs is a bundled server" in report and "of express," in report
