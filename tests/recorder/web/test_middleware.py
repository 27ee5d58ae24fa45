"""`crumbs.wsgi` and `crumbs.asgi` around applications that have no framework."""

import textwrap

import pytest

from crumbs_recorder._shared.http import MAX_BODY
from tests.support.processes import recorded
from tests.support.stores import stored
from tests.support.web import exceptions, requests_by_url

# Each application answers with the body that it got, in two parts, and the path says where it fails.
WSGI = """
    import httpx
    def parts(path, body):
        yield body[:3]
        crumbs.log("state", "between")
        assert path != "/late"
        yield body[3:]
    def app(environ, start_response):
        assert environ["PATH_INFO"] != "/early"
        start_response("201 Created", [("Set-Cookie", "sid=k3j2h1"), ("X-Shelf", "a"), ("X-Shelf", "b")])
        return parts(environ["PATH_INFO"], environ["wsgi.input"].read())
    def ask(app, path, body, headers={}):
        client = httpx.Client(transport=httpx.WSGITransport(app))
        return client.post(f"http://shop{path}", content=body, headers=headers)
    wrap = crumbs.wsgi
"""
ASGI = """
    import asyncio, httpx
    async def app(scope, receive, send):
        assert scope["path"] != "/early"
        body = (await receive())["body"]
        headers = [(b"set-cookie", b"sid=k3j2h1"), (b"x-shelf", b"a"), (b"x-shelf", b"b")]
        await send({"type": "http.response.start", "status": 201, "headers": headers})
        await send({"type": "http.response.body", "body": body[:3], "more_body": True})
        crumbs.log("state", "between")
        assert scope["path"] != "/late"
        await send({"type": "http.response.body", "body": body[3:]})
    def ask(app, path, body, headers={}):
        client = httpx.AsyncClient(transport=httpx.ASGITransport(app))
        return asyncio.run(client.post(f"http://shop{path}", content=body, headers=headers))
    wrap = crumbs.asgi
"""
both = pytest.mark.parametrize("app", [WSGI, ASGI], ids=["wsgi", "asgi"])


def check(app, source):
    recorded(textwrap.dedent(app) + textwrap.dedent(source))


@both
def test_a_request_is_recorded_once_and_its_reply_is_unchanged(store, app):
    source = """
        headers = {"Authorization": "Bearer q7Zt0k", "Content-Type": "application/x-www-form-urlencoded"}
        plain, wrapped = (ask(a, "/cafe?page=2", b"sku=k-1&count=2", headers) for a in (app, wrap(wrap(app))))
        assert (plain.status_code, plain.headers.raw, plain.content) == (201, wrapped.headers.raw, wrapped.content)
    """
    check(app, source)
    (request,) = requests_by_url(store).values()
    data = request["data"]
    assert (request["name"], request["status"], data["url"]) == ("POST /cafe", "ok", "/cafe?page=2")
    assert request["duration_ms"] > 0
    assert (data["status_code"], data["response_headers"]["x-shelf"]) == (201, "a, b")
    assert "<secret>" in data["request_headers"]["authorization"]
    assert "<secret>" in data["response_headers"]["set-cookie"]
    assert (data["request_body"], data["response_body"]) == ({"sku": "k-1", "count": "2"}, "sku=k-1&count=2")
    assert [(event["name"], event["parent"]) for event in request["inside"]] == [("between", request["id"])]


@both
def test_a_long_or_binary_body_passes_whole_and_is_stored_capped(store, app):
    source = """
        for path, body in ("/long", b"a row " * 100_000), ("/binary", bytes(range(256))):
            assert ask(wrap(app), path, body).content == body
    """
    check(app, source)
    long, binary = (request["data"] for request in requests_by_url(store).values())
    for side in ("request", "response"):
        assert long[f"{side}_size"] == 600_000
        assert long[f"{side}_body"].endswith("<cut: 600000 bytes in all>")
        assert len(long[f"{side}_body"]) < MAX_BODY + 30
        assert binary[f"{side}_body"] == "<256 bytes of binary data>"


@both
def test_an_exception_before_or_during_the_reply_comes_out_and_fails_the_request(store, app):
    source = """
        for path in "/early", "/late":
            try:
                ask(wrap(app), path, b"kettle")
            except AssertionError:
                continue
            raise SystemExit(1)
    """
    check(app, source)
    found = [(r["status"], r["data"]["status_code"], exceptions(r)) for r in requests_by_url(store).values()]
    assert found == [("error", code, [("AssertionError", False)]) for code in (500, 201)]


def test_a_wsgi_reply_is_not_read_ahead_and_is_closed_when_the_client_leaves(store):
    recorded("""
        made = []
        def app(environ, start_response):
            start_response("200 OK", [])
            try:
                while True:
                    made.append("row")
                    yield b"row"
            finally:
                made.append("closed")
        reply = crumbs.wsgi(app)({"PATH_INFO": "/feed"}, lambda *arguments: None)
        assert made == []
        assert (next(reply), made) == (b"row", ["row"])
        reply.close()
        assert made == ["row", "closed"]
    """)
    assert [(event["status"], event["data"]["response_body"]) for event in stored(store)] == [("ok", "row")]


def test_asgi_connections_other_than_requests_pass_untouched(store):
    recorded("""
        import asyncio
        async def app(*given):
            assert given == ({"type": "lifespan"}, "receive", "send")
        asyncio.run(crumbs.asgi(app)({"type": "lifespan"}, "receive", "send"))
    """)
    assert not stored(store)


def test_each_run_names_the_functions_that_it_ran(store):
    recorded("""
        def cheap(): return 1
        def dear(): return 2
        def app(environ, start_response):
            (dear if environ["PATH_INFO"] in ("/items/", "/cart") else cheap)()
            start_response("200 OK", [])
            return []
        names = [f"/by/{'x' * (n % 30)}{'y' * (n // 30)}" for n in range(600)]
        for path in [f"/items/{n}" for n in range(20)] + ["/items/", *names, "/cart"]:
            crumbs.wsgi(app)({"PATH_INFO": path}, lambda *arguments: None)
    """)
    served = requests_by_url(store)
    assert "cheap" in served["/items/0"]["data"]["code"]["app.py"]
    for path in ("/items/", "/cart"):
        assert set(served[path]["data"]["code"]["app.py"]) == {"app", "dear"}
