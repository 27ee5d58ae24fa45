"""aiohttp's client calls aiohttp's server."""

from tests.support.processes import free_port, python, recorded
from tests.support.stores import everything_on_disk, stored
from tests.support.web import exceptions, requests_by_url

PROGRAM = """
import asyncio, contextlib, sys, aiohttp
from aiohttp import web
block = crumbs.bundle if "crumbs" in dir() else contextlib.nullcontext

@web.middleware
async def errors(request, handler):
    try:
        return await handler(request)
    except LookupError:
        return web.json_response({"error": "unknown"}, status=400)

async def item(request):
    return web.json_response({"cents": 600 // int(request.match_info["number"])})
async def login(request):
    return web.json_response({"plan": (await request.json())["plan"]})
async def moved(request):
    raise web.HTTPFound("/shop/items/3")
async def stream(request):
    reply = web.StreamResponse()
    await reply.prepare(request)
    await reply.write(b"one "), await reply.write(b"two")
    if "cut" in request.query:
        raise RuntimeError("no more")
    return reply
async def socket(request):
    peer = web.WebSocketResponse()
    await peer.prepare(request)
    async for message in peer:
        await peer.send_str(message.data)
    return peer

async def main():
    shop, app = web.Application(), web.Application(middlewares=[errors])
    shop.router.add_get("/items/{number}", item)
    app.add_subapp("/shop", shop)
    app.add_routes([web.post("/login", login), *(web.get(f"/{f.__name__}", f) for f in (moved, stream, socket))])
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", int(sys.argv[1])).start()
    async with aiohttp.ClientSession(f"http://127.0.0.1:{sys.argv[1]}") as session:
        with block("visit"):
            for path in ("/shop/items/0", "/moved", "/nowhere", "/stream", "/stream?cut"):
                try:
                    async with session.get(path) as reply:
                        print(reply.status, [*reply.request_info.headers])
                        print(b"".join([chunk async for chunk in reply.content.iter_any()]))
                except aiohttp.ClientError as error:
                    print(type(error))
            for query, body in (("?good", {"plan": "gold", "password": "hunter" + "22"}), ("?bad", {})):
                print(await (await session.post("/login" + query, json=body)).json())
            async with session.ws_connect("/socket") as peer:
                await peer.send_str("hi")
                print(await peer.receive_str())
            await runner.cleanup()
            with contextlib.suppress(aiohttp.ClientError):
                await session.get("/closed")
asyncio.run(main())
"""


def test_both_sides_are_recorded_in_one_bundle_and_behave_as_before(store):
    assert recorded(PROGRAM, free_port()).stdout == python(PROGRAM, free_port()).stdout
    served, calls = requests_by_url(store), {call["id"]: call for call in stored(store, "http.client")}
    assert {url: (one["name"], one["data"]["status_code"], one["status"]) for url, one in served.items()} == {
        "/shop/items/0": ("GET /shop/items/{number}", 500, "error"),
        "/moved": ("GET /moved", 302, "ok"),
        "/shop/items/3": ("GET /shop/items/{number}", 200, "ok"),
        "/nowhere": ("GET /nowhere", 404, "ok"),
        "/stream": ("GET /stream", 200, "ok"),
        "/stream?cut": ("GET /stream", 200, "error"),
        "/login?good": ("POST /login", 200, "ok"),
        "/login?bad": ("POST /login", 400, "ok"),
        "/socket": ("WEBSOCKET /socket", 101, "ok"),
    }
    caught = [("ZeroDivisionError", False), ("RuntimeError", False), ("KeyError", True)]
    assert exceptions(served["/moved"]) == caught  # they are all in one bundle
    for url, body in (("/shop/items/3", {"cents": 200}), ("/stream", "one two"), ("/login?good", {"plan": "gold"})):
        assert served[url]["data"]["response_body"] == calls[served[url]["parent"]]["data"]["response_body"] == body
    login = served["/login?good"]
    sent = {"plan": "gold", "password": "<secret>"}
    assert login["data"]["request_body"] == calls[login["parent"]]["data"]["request_body"] == sent
    assert served["/stream?cut"]["data"]["cut_off"]
    assert calls[served["/stream?cut"]["parent"]]["status"] == "error"
    assert "ClientConnectorError" in [*calls.values()][-1]["data"]["error"]
    assert all(call["data"]["caller"].startswith("app.py:") for call in calls.values())
    assert b"hunter22" not in everything_on_disk(store)
