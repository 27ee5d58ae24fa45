"""What stands in for a stream, a reply or an application offers all that the real one does."""

from tests.support.processes import recorded
from tests.support.stores import stored
from tests.support.web import exceptions, requests_by_url


def test_the_input_stream_behaves_the_same_and_its_body_is_copied_once(store):
    recorded(r"""
        import collections.abc, io, tempfile
        from gunicorn.http.body import Body
        from werkzeug.wsgi import LimitedStream
        BODY = b"one\ntwo\nthree\n"
        def spooled():
            file = tempfile.SpooledTemporaryFile()
            file.write(BODY), file.seek(0)
            return file
        def into(stream):
            buffer = bytearray(99)
            return stream.readinto(buffer), buffer
        def entered(stream):
            with stream as inner:
                return inner is stream, inner.read()
        def labelled(stream):
            stream.label = "ours"
            return stream.label, vars(stream)["label"], stream.read()
        USES = {
            "next": lambda s: [next(s), next(s), next(s), next(s, None)],
            "iterate": lambda s: (iter(s) is s, list(s)),
            "lines": lambda s: (s.readline(2), s.readlines()),
            "into": into, "with": entered, "attribute": labelled,
            "seek": lambda s: (s.read(5), s.seek(0), s.read(2), s.tell(), s.read()),
            "buffered": lambda s: io.TextIOWrapper(io.BufferedReader(s), "utf-8").read(),
            "limited": lambda s: LimitedStream(s, len(BODY)).read(),
            "kinds": lambda s: (
                [isinstance(s, k) for k in (io.IOBase, io.BytesIO, collections.abc.Iterator, collections.abc.Sized)],
                [hasattr(s, name) for name in ("seek", "readinto", "__len__", "__enter__")], callable(s), s.read(),
            ),
        }
        STREAMS = {"bytes": lambda: io.BytesIO(BODY), "file": spooled, "gunicorn": lambda: Body(io.BytesIO(BODY))}
        for kind, make in STREAMS.items():
            for name, use in USES.items():
                results = []
                def app(environ, start_response):
                    try:
                        results.append(use(environ["wsgi.input"]))
                        start_response("200 OK", [])
                    except (AttributeError, TypeError) as error:
                        results.append(type(error))
                        start_response("400 Unsupported", [])
                    return []
                for each in app, crumbs.wsgi(app):
                    environ = {"PATH_INFO": f"/{kind}/{name}", "CONTENT_LENGTH": "14", "wsgi.input": make()}
                    each(environ, lambda *arguments: None)
                assert results[0] == results[1], (kind, name, results)
    """)
    served = [event["data"] for event in stored(store, "http.server")]
    worked = {data["url"]: data.get("request_body") for data in served if data["status_code"] == 200}
    assert {"/gunicorn/next", "/bytes/seek", "/file/into"} <= worked.keys()
    assert worked == dict.fromkeys(worked, "one\ntwo\nthree\n")


def test_a_reply_and_an_application_keep_their_type_and_attributes(store):
    recorded("""
        import copy, inspect, io, sys, flask, starlette.applications
        from wsgiref.util import FileWrapper
        class Pages(list):
            closed = 0
            def close(self):
                self.closed += 1
        def serve(path, reply):
            def app(environ, start_response):
                copy.deepcopy(environ)
                start_response("200 OK", [])
                if path == "/sorry":
                    try:
                        {}["page"]
                    except KeyError:
                        start_response("500 Sorry", [], exc_info=sys.exc_info())
                return reply
            return crumbs.wsgi(app)({"PATH_INFO": path, "wsgi.file_wrapper": FileWrapper}, lambda *a, **k: None)
        reply = serve("/pages", pages := Pages([b"a", b"b"]))
        assert (isinstance(reply, Pages), len(reply), reply[1], reply == [b"a", b"b"]) == (True, 2, b"b", True)
        assert list(reply) == list(reply) == [b"a", b"b"] and not hasattr(reply, "__next__")
        reply.close()
        assert reply.closed == pages.closed == 1
        reply = serve("/stream", (part for part in [b"a"]))
        assert inspect.isgenerator(reply) and not hasattr(reply, "__len__") and iter(reply) is reply
        assert serve("/file", file := FileWrapper(io.BytesIO(b"a"))) is file
        assert serve("/sorry", [b"sorry"]) == [b"sorry"]

        web = crumbs.wsgi(shop := flask.Flask("shop"))
        web.secret_key = "changed"
        assert isinstance(web, flask.Flask) and web.config is shop.config and shop.secret_key == "changed"
        api = crumbs.asgi(starlette.applications.Starlette())
        assert api.routes == [] and inspect.iscoroutinefunction(api.__call__)
        async def bare(scope, receive, send):
            "Does nothing."
        wrapped = crumbs.asgi(bare)
        assert inspect.iscoroutinefunction(wrapped) and inspect.signature(wrapped) == inspect.signature(bare)
        assert (wrapped.__name__, wrapped.__doc__, wrapped.__module__) == ("bare", "Does nothing.", "__main__")
    """)
    served = requests_by_url(store)
    assert served["/pages"]["data"]["response_body"] == "ab"
    assert exceptions(served["/sorry"]) == [("KeyError", True)]


def test_asgi_extensions_and_the_servers_own_channels_stay_within_reach(store):
    recorded("""
        import asyncio
        class Server:
            sent = []
            async def send(self, message):
                self.sent.append(message)
                return "receipt"
        MESSAGES = [
            {"type": "http.response.early_hint", "links": [b"</a.css>"]},
            {"type": "http.response.start", "status": 200, "headers": iter([(b"a", b"b")]), "trailers": True},
            {"type": "http.response.pathsend", "path": "/srv/a.pdf"},
            {"type": "http.response.trailers", "headers": []},
        ]
        async def receive():
            return {"type": "http.disconnect"}
        async def app(scope, receive, send):
            assert isinstance(send.__self__, Server)
            assert [await send(message) for message in MESSAGES] == ["receipt"] * 4
            await receive()
        asyncio.run(crumbs.asgi(app)({"type": "http", "method": "GET", "path": "/"}, receive, Server().send))
        assert Server.sent == MESSAGES and list(MESSAGES[1]["headers"]) == [(b"a", b"b")]
    """)
    assert [(event["status"], event["data"]["status_code"]) for event in stored(store)] == [("ok", 200)]


def test_a_clients_stream_keeps_its_type_and_a_frozen_error_comes_out(store):
    recorded("""
        import asyncio, dataclasses, httpx
        @dataclasses.dataclass(frozen=True)
        class Refused(Exception):
            reason: str
        class Parts(httpx.SyncByteStream, httpx.AsyncByteStream):
            def __iter__(self):
                yield b"ab"
            async def __aiter__(self):
                yield b"ab"
        class Transport(httpx.BaseTransport, httpx.AsyncBaseTransport):
            def handle_request(self, request):
                return httpx.Response(200, stream=Parts())
            async def handle_async_request(self, request):
                return self.handle_request(request)
        with httpx.Client(transport=Transport()).stream("GET", "http://stock.invalid/") as reply:
            assert reply.stream.__class__.__module__.startswith("httpx") and reply.read() == b"ab"
        assert reply.elapsed is not None
        assert asyncio.run(httpx.AsyncClient(transport=Transport()).get("http://stock.invalid/")).content == b"ab"

        import urllib.request
        class Connection:
            def __init__(self, *arguments, **options):
                raise Refused("closed")
        request = urllib.request.Request("http://stock.invalid/")
        request.timeout = 1
        try:
            urllib.request.HTTPHandler().do_open(Connection, request)
        except Refused:
            pass
    """)
    calls = [event["data"] for event in stored(store, "http.client")]
    assert [data.get("response_body") or data["error"] for data in calls] == ["ab", "ab", "Refused: closed"]
