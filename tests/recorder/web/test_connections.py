"""WebSockets, and clients that leave, on real servers."""

import socket
import struct
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.support.processes import crumbs, recorded, wait_for
from tests.support.stores import stored
from tests.support.web import exceptions, messages, requests_by_url, serving

# `/slow` tells through a file that it has begun, and answers once the test has removed that file.
ASGI = """
import asyncio, logging, os
from fastapi import APIRouter, FastAPI, WebSocket, WebSocketDisconnect
from fastapi.responses import StreamingResponse
app, rooms = FastAPI(), APIRouter()

@app.get("/feed")
async def feed():
    async def rows():
        while True:
            yield "row"
            await asyncio.sleep(0.01)
    return StreamingResponse(rows())

@app.get("/slow")
async def slow():
    open("begun", "w").close()
    while os.path.exists("begun"):
        await asyncio.sleep(0.01)
    await asyncio.sleep(0.06)

@rooms.websocket("/{room}")
async def chat(socket: WebSocket, room: str):
    if room == "locked":
        return await socket.close()
    await socket.accept()
    try:
        while True:
            word = await socket.receive_text()
            logging.getLogger("shop").warning("heard %s", word)
            await socket.send_text({"ping": "pong"}[word])
    except WebSocketDisconnect:
        pass

app.include_router(rooms, prefix="/rooms")
"""
WSGI = """
import itertools, os, sys, time
def app(environ, start_response):
    if environ["PATH_INFO"] == "/slow":
        open("begun", "w").close()
        while os.path.exists("begun"):
            time.sleep(0.01)
        time.sleep(0.06)
    start_response("200 OK", [])
    return itertools.repeat(b"row " * 1000) if environ["PATH_INFO"] == "/feed" else [b"done"]
if __name__ == "__main__":
    from wsgiref.simple_server import make_server
    make_server("127.0.0.1", int(sys.argv[1]), app).serve_forever()
"""
WERKZEUG = (
    WSGI.partition("if __name__")[0]
    + """
import crumbs_recorder, gc, werkzeug.serving
def waiting(environ, start_response):
    start_response("200 OK", [("content-length", "4")])
    open("begun", "w").close()
    yield b"done"
    while os.path.exists("begun"):
        time.sleep(0.01)
def either(environ, start_response):
    environ["caller"] = sys._getframe().f_back  # as a kept traceback does, this makes a cycle with the reply
    return (waiting if environ["PATH_INFO"] == "/wait" else app)(environ, start_response)
gc.disable()  # a collection would end the request too, at some time
werkzeug.serving.run_simple("127.0.0.1", int(sys.argv[1]), crumbs_recorder.wsgi(either))
"""
)
SERVERS = {
    "uvicorn": (ASGI, "-m uvicorn shop:app --port {port}"),
    "gunicorn": (WSGI, "-m gunicorn -b 127.0.0.1:{port} shop:app"),
    "wsgiref": (WSGI, "shop.py {port}"),
    "werkzeug": (WERKZEUG, "shop.py {port}"),
}


def shop(name):
    source, command = SERVERS[name]
    Path("shop.py").write_text(source, encoding="utf-8")
    return serving(sys.executable, *command.split())


def request(server, target):
    client = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    client.sendall(f"GET {target} HTTP/1.1\r\nHost: shop\r\n\r\n".encode())
    return client


@pytest.mark.parametrize("name", SERVERS)
def test_a_client_that_left_is_stated_and_one_that_stayed_is_not(store, name):
    begun = Path("begun")
    with shop(name) as server:
        with request(server, "/slow?left"):
            wait_for(begun.exists)
        begun.unlink()
        wait_for(lambda: stored(store, "http.server"))
        with request(server, "/slow?stayed") as client:
            wait_for(begun.exists)
            if name != "uvicorn":  # which itself takes the end of a client's sending for its leaving
                client.shutdown(socket.SHUT_WR)
            begun.unlink()
            while not client.recv(999).endswith((b"done", b"null", b"0\r\n\r\n")):
                pass
        with request(server, "/feed") as client:
            client.recv(1)
        wait_for(lambda: len(stored(store, "http.server")) == 3)
    served = requests_by_url(store)
    found = {url: (event["status"], event["data"].get("disconnected")) for url, event in served.items()}
    assert found == {"/slow?left": ("unknown", True), "/slow?stayed": ("ok", None), "/feed": ("unknown", True)}
    if name == "uvicorn":
        summary = crumbs("summary", served["/feed"]["cid"]).stdout
        assert "-> 200" not in summary and "disconnected before the reply was complete" in summary


def test_a_request_ends_although_werkzeug_meets_a_reset_before_it_closes_the_reply(store):
    with shop("werkzeug") as server:
        with request(server, "/wait") as client:
            while not client.recv(999).endswith(b"done"):
                pass
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        Path("begun").unlink()
        [served] = wait_for(lambda: stored(store, "http.server"))
    assert (served["status"], served["data"]["response_body"]) == ("ok", "done")


def test_a_websocket_is_one_bundle_and_a_crash_in_its_handler_fails_it(store):
    with shop("uvicorn") as server:
        for room in ("calm", "crash", "dropped", "locked"):
            url = f"ws://127.0.0.1:{server.port}/rooms/{room}"
            with suppress(ConnectionClosed, InvalidStatus), connect(url, proxy=None) as client:
                client.send("ping")
                assert client.recv(60) == "pong"
                if room == "crash":
                    client.send("bang")
                    client.recv(60)
                elif room == "dropped":
                    client.socket.shutdown(socket.SHUT_RDWR)
        wait_for(lambda: len(stored(store, "http.server")) == 4)
    calm, crash, dropped, locked = requests_by_url(store).values()
    assert (calm["name"], calm["status"], messages(calm)) == ("WEBSOCKET /rooms/{room}", "ok", ["heard ping"])
    assert (calm["data"]["status_code"], calm["data"]["close_code"], calm["data"]["messages_sent"]) == (101, 1000, 1)
    assert (crash["status"], crash["data"]["request_body"]) == ("error", "bang")
    assert exceptions(crash) == [("KeyError", False)] and len(stored(store, "exception")) == 1
    assert (dropped["status"], dropped["data"]["disconnected"]) == ("unknown", True)
    assert (locked["status"], locked["data"]["status_code"]) == ("ok", 403)
    summary = crumbs("summary", crash["cid"]).stdout
    assert summary.startswith("FAILED") and "was caught" not in summary
    assert "closed with 1000" in crumbs("summary", calm["cid"]).stdout


def test_an_error_that_only_the_server_caught_is_not_called_handled(store):
    recorded("""
        import logging, werkzeug.debug, werkzeug.test
        def app(environ, start_response):
            raise LookupError("no such page")
        class Report(werkzeug.debug.DebugTraceback):
            def __init__(self, error, **options):
                logging.getLogger("server").error("the request failed", exc_info=error)
                super().__init__(error, **options)
        werkzeug.debug.DebugTraceback = Report
        assert werkzeug.test.Client(werkzeug.debug.DebuggedApplication(app)).get("/").status_code == 500
    """)
    assert [event["data"]["handled"] for event in stored(store, "exception")] == [False]
