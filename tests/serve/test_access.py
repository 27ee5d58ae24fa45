"""Who may send and who may read."""

import signal

import pytest

from tests.support.otlp import send, span, traces
from tests.support.processes import crumbs
from tests.support.serving import serving
from tests.support.stores import stored

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
BODIES = {"/v1/traces": {"resourceSpans": []}, "/v1/browser": {"events": []}, "/mcp": PING, "/crumbs.js": None}


def call(server, path, **headers):
    return send(server.url + path, BODIES[path], accept="application/json, text/event-stream", **headers)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_what_is_sent_can_be_read_over_mcp_at_once(server, cid, mode):
    assert send(f"{server.url}/v1/traces", traces(span(1, "reindex", traceId=cid))).status == 200
    assert "reindex" in server.ask("get_summary", id=cid, mode=mode)


@pytest.mark.parametrize("path", BODIES)
def test_only_names_of_loopback_are_answered(server, path):
    for host in ("localhost:1", "127.0.0.1", "[::1]:4318", "shop.localhost"):
        assert call(server, path, host=host).status == 200
    for host in ("shop.example", "localhost.shop.example", "127.0.0.1.shop.example", "192.0.2.1", "a@localhost", ""):
        assert call(server, path, host=host).status == 421


@pytest.mark.parametrize("path", ["/v1/traces", "/v1/browser"])
def test_only_pages_on_loopback_or_listed_may_send(server, path):
    for origin in ("http://localhost:5173", "http://127.0.0.1:8000", "http://[::1]:3000", "https://shop.example"):
        reply = call(server, path, origin=origin)
        assert (reply.status, reply.headers["access-control-allow-origin"]) == (200, origin)
    for origin in ("null", "http://shop.example", "https://shop.example:8443", "http://localhost.shop.example"):
        reply = call(server, path, origin=origin)
        assert (reply.status, reply.headers["access-control-allow-origin"]) == (403, None)


def test_no_page_but_the_servers_own_may_read(server):
    assert call(server, "/mcp", origin=server.url).status == 200
    for origin in ("http://localhost:5173", "https://shop.example", "null"):
        assert call(server, "/mcp", origin=origin).status == 403


def test_a_token_that_writes_cannot_read_nor_the_reverse(guarded, cid):
    def statuses(**headers):
        return [call(guarded, path, **headers).status for path in BODIES]

    assert statuses() == statuses(authorization="Bearer wrong") == [401, 401, 401, 200]
    assert statuses(authorization="Bearer w-token") == [200, 200, 403, 200]
    assert statuses(authorization="bearer r-token", host="crumbs.internal") == [403, 403, 200, 200]
    batch = traces(span(1, "reindex", traceId=cid))
    assert send(f"{guarded.url}/v1/traces", batch).headers["www-authenticate"] == "Bearer"
    assert not stored(guarded.store, cid=cid)
    send(f"{guarded.url}/v1/traces", batch, authorization="Bearer w-token")
    assert "reindex" in guarded.ask("get_summary", token="r-token", id=cid)


def test_a_preflight_needs_no_token(guarded):
    asking = {"origin": "http://localhost:5173", "access_control_request_headers": "authorization"}
    reply = send(f"{guarded.url}/v1/browser", method="OPTIONS", **asking)
    assert (reply.status, reply.headers["access-control-allow-headers"]) == (204, "authorization")
    assert send(f"{guarded.url}/mcp", method="OPTIONS", **asking).status == 403


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--host", "0.0.0.0"], "needs tokens"),
        (["--host", ""], "needs tokens"),
        (["--allow-host", "crumbs.internal"], "needs tokens"),
        (["--write-token", "same", "--read-token", "same"], "must differ"),
        (["--read-token", "clé"], "ASCII"),
        (["--allow-origin", "*"], "takes an origin"),
    ],
)
def test_options_that_would_leave_recordings_open_are_refused(options, message):
    assert message in crumbs("serve", "--port", "0", *options, status=2).stderr


def test_a_port_in_use_is_named(server):
    port = server.url.rpartition(":")[2]
    assert f"Port {port} is in use" in crumbs("serve", "--port", port, status=2).stderr


def test_without_a_read_token_nobody_reads_and_ctrl_c_is_no_failure(project):
    with serving(project, CRUMBS_WRITE_TOKEN="w-token") as served:
        assert [call(served, "/mcp", authorization=f"Bearer {token}").status for token in ("", "w-token")] == [401, 403]
        served.process.send_signal(signal.SIGINT)
        assert served.process.wait(60) == 0
