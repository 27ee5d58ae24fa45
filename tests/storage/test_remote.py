"""Reading over HTTP: what a server refuses to do, what a client refuses to believe, and the message for each fault."""

import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import orjson
import pytest

from crumbs_core.errors import NewerFormat, StoreError
from crumbs_core.model.attachments import AttachmentKey, attachment_key
from crumbs_core.model.keys import deploy_key
from crumbs_core.model.page_recordings import SCREENSHOTS_MEDIA_TYPE
from crumbs_core.storage.interface import Filter, KeyQuery, Reader
from crumbs_core.storage.opening import open_local, open_store
from crumbs_core.storage.remote import errors
from crumbs_core.storage.remote.answers import answers
from crumbs_core.storage.remote.connection import Connection
from crumbs_core.storage.remote.contents import Part, lines_of, pack
from crumbs_mcp._queries.search import search_events
from tests.support.processes import free_port, need
from tests.support.remote import READ_TOKEN, WRITE_TOKEN, in_thread, remote_at, served, store_gate
from tests.support.stores import T0, attached, event, write

IDS = [f"run-{n}" for n in range(7)]
AS_CRUMBS = {"crumbs-protocol": "1"}


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    """A folder, and the same through a server. Several runs began at one time."""
    folder = tmp_path_factory.mktemp("remote")
    store = open_local(folder / "server")
    for n, one in enumerate(IDS):
        log = event("log", "app", {"message": "mail for ann@example.com"})
        write(store, one, event("deploy", "release"), log, attached({"n": n}), at=T0 + n // 5)
    with served(store, folder) as remote:
        yield store, remote


@contextmanager
def answering(status, body=b"", headers=AS_CRUMBS, tls=None):
    """Yield the URL of a server that gives one reply to everything, and the headers of its requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(self.headers)
            self.rfile.read(int(self.headers["content-length"]))
            self.send_response_only(status)
            for name, value in {"content-length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True) if tls else server.socket
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def result(value):
    return orjson.dumps({"result": value, "index_incomplete": False})


def test_every_method_of_a_reader_has_a_route(stores):
    methods = {name for name in vars(Reader) if not name.startswith("_")} - {"close", "index_incomplete"}
    assert answers(stores[0]).keys() == methods | {"masks", "revision"}


def test_the_server_works_out_masks_and_the_client_has_no_key(stores):
    store, remote = stores
    assert remote.key() is None and not remote.path.exists()
    assert remote.masks(["ann@example.com"]) == store.masks(["ann@example.com"]) != [[]]
    assert len(remote.reader().search("ann@example.com", Filter())) == len(IDS)


def test_a_search_for_a_sentence_ranks_as_it_does_in_a_folder(stores):
    local, remote = (search_events(store, "no mail has reached the customer") for store in stores)
    assert remote.text == local.text and len(remote) > 1


def test_what_is_too_much_for_one_request_takes_several(stores, monkeypatch):
    store, remote = stores
    for name, bound in {"reader.MAX_ROWS": 2, "reader.MAX_ITEMS": 3, "answers.MAX_CONTENT": 1500}.items():
        monkeypatch.setattr(f"crumbs_core.storage.remote.{name}", bound)
    keys = [attachment_key(one, bundle.stored[-1].record) for one, bundle in remote.reader().load(IDS).items()]
    for ask in (
        lambda reader: reader.entries(Filter()),
        lambda reader: reader.entries(Filter(), limit=5),
        lambda reader: [(hit.bundle, hit.event.record) for hit in reader.search("mail", Filter())],
        lambda reader: reader.overviews(IDS),
        lambda reader: reader.lookup([KeyQuery(deploy_key("shop", None), limit=n) for n in range(8)]),
        lambda reader: {one: bundle.overview for one, bundle in reader.load(IDS).items()},
        lambda reader: reader.attachments(keys),
    ):
        local = store.reader()
        assert ask(remote.reader()) == ask(local) and len(ask(local)) >= 5
        local.close()


@pytest.mark.parametrize("most", [10, 10**6], ids=["streamed", "in the reply"])
def test_damage_and_a_newer_format_reach_the_client(tmp_path, monkeypatch, most):
    monkeypatch.setattr("crumbs_core.storage.remote.answers.MAX_CONTENT", most)
    store = open_local(tmp_path / "server")
    for one in ("damaged", "newer"):
        write(store, one, *(event("log", "app", {"message": str(n)}) for n in range(4)))
    damaged, newer = (next(store.path.rglob(f"{one}.jsonl")) for one in ("damaged", "newer"))
    first, _, third, _ = damaged.read_bytes().splitlines(keepends=True)
    damaged.write_bytes(first + b"rubbish\n" + third)
    newer.write_bytes(newer.read_bytes().replace(b'{"v":1', b'{"v":9'))
    with served(store, tmp_path) as remote:
        loaded = remote.reader().load(["damaged", "newer"])
    assert (len(loaded["damaged"].stored), loaded["damaged"].damaged, loaded["damaged"].lost) == (2, [2], 1)
    assert isinstance(loaded["newer"], NewerFormat)


def test_screenshots_stay_on_the_server(tmp_path):
    store = open_local(tmp_path / "server")
    pictures = {"media_type": SCREENSHOTS_MEDIA_TYPE, "content": [{"at_ms": 5, "jpeg": "/9j/4AAQ"}]}
    write(store, "test", event("ui.recording", "screenshots", attachment=pictures))
    with served(store, tmp_path) as remote:
        key = attachment_key("test", remote.reader().first_events(["test"])["test"].record)
        assert key and remote.reader().attachments([key]) == {}


def test_lines_are_whole_wherever_a_stream_is_cut():
    assert list(lines_of([b"a", b"b\nc\r", b"\n\nd", b"", b"e"])) == [b"ab\n", b"c\r\n", b"\n", b"de"]


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("overviews", b"not json"),
        ("overviews", b"[" * 100_000),
        ("overviews", b"{}"),
        ("overviews", b'{"ids":[7]}'),
        ("overviews", orjson.dumps({"ids": ["a"] * 5001})),
        ("entries", b'{"chosen":{}}'),
        ("entries", b'{"chosen":{},"limit":-1}'),
        ("entries", b'{"chosen":{},"limit":10001}'),
        ("entries", b'{"chosen":{},"limit":1,"start":[100000000000000000000000,0]}'),
        ("count_hits", b'{"query":"mail","chosen":{"since":NaN}}'),
        ("count_hits", orjson.dumps({"query": "word " * 2001, "chosen": {}})),
        ("sealed_lines", b'{"bundle_id":null}'),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_malformed_or_unbounded_call_is_refused(stores, name, body):
    with pytest.raises(errors.Rejected, match=r"refused the request \(400\)"):
        stores[1].reading.post(name, body)


def test_a_client_of_a_later_release_is_told_to_upgrade_the_server(stores, monkeypatch):
    connection = stores[1].reading
    for name, body in (("future", b"{}"), ("totals", b'{"chosen":{"planet":"mars"}}'), ("latest", b'{"more":1}')):
        with pytest.raises(errors.ServerTooOld, match="Upgrade the server"):
            connection.post(name, body)
    monkeypatch.setattr("crumbs_core.storage.remote.connection.VERSION", 2)
    with pytest.raises(errors.ServerTooOld):
        connection.post("latest", b"{}")


@pytest.mark.parametrize(
    ("token", "kind", "message"),
    [
        (None, errors.WrongToken, "needs CRUMBS_READ_TOKEN"),
        ("guessed", errors.WrongToken, "does not know the token in CRUMBS_READ_TOKEN"),
        ("two\nlines", errors.WrongToken, "characters that no token has"),
        (WRITE_TOKEN, errors.WrongScope, "CRUMBS_READ_TOKEN holds a write token"),
    ],
)
def test_a_wrong_token_is_named_and_not_shown(stores, tmp_path, token, kind, message):
    with pytest.raises(kind, match=message) as raised:
        remote_at(stores[1].place, tmp_path, token).reader().latest()
    assert str(token) not in str(raised.value)


def test_a_url_may_have_a_path(stores, tmp_path):
    gate = store_gate(stores[0])

    async def proxy(scope, receive, send):
        await gate(scope | {"path": scope["path"].removeprefix("/tools/crumbs")}, receive, send)

    with in_thread(proxy) as url:
        assert remote_at(f"{url}/tools/crumbs/", tmp_path).reader().latest() in IDS
        with pytest.raises(errors.NotCrumbs, match="Check the path in CRUMBS_URL"):
            remote_at(f"{url}/other", tmp_path).reader().latest()


@pytest.mark.parametrize(
    ("reply", "kind", "message"),
    [
        ((200, b"<html>Welcome</html>", {}), errors.NotCrumbs, "not as a Crumbs server does"),
        ((404, b"Not Found", {}), errors.NotCrumbs, "not as a Crumbs server does"),
        ((200, b"<html>"), errors.NotCrumbs, "not one that this Crumbs can read"),
        ((200, result("../../outside")), errors.NotCrumbs, "not one that this Crumbs can read"),
        ((200, b"{", {"content-length": 99, **AS_CRUMBS}), errors.Unreachable, "the connection broke"),
        ((429, b"", {"retry-after": 60}), errors.Busy, r"cannot answer now \(429\)"),
        ((503, orjson.dumps({"message": f"\x1b[2J\n{READ_TOKEN}"})), errors.Busy, r"\(503\).  \[2J <token>$"),
    ],
)
def test_a_reply_that_is_no_answer_gives_one_message(tmp_path, reply, kind, message):
    with answering(*reply) as (url, _), pytest.raises(kind, match=message):
        remote_at(url, tmp_path).reader().latest()


def test_a_busy_server_is_asked_again_for_a_while(tmp_path, monkeypatch):
    monkeypatch.setattr("crumbs_core.storage.remote.reader.time.sleep", lambda seconds: None)
    with answering(429, headers={"retry-after": 1}) as (url, requests), pytest.raises(errors.Busy):
        remote_at(url, tmp_path).reader().latest()
    assert len(requests) == 4


@pytest.mark.parametrize(
    ("body", "ask"),
    [
        (result([["../x", {}, 1]]), lambda reader: reader.entries(Filter())),
        (result([[["/etc/x", 1, 0, "ok", 1]]]), lambda reader: reader.lookup([KeyQuery("key")])),
        (result([]), lambda reader: reader.lookup([KeyQuery("key")])),
        (result({"a": ["a/../../x"]}), lambda reader: reader.complete_ids(["a"])),
        (result([["a", {"kind": "log"}]]), lambda reader: reader.search("word", Filter())),
        (pack(1, [(Part("../x"), b"")]), lambda reader: reader.load(["a"])),
        (pack(0, []), lambda reader: reader.load(["a"])),
    ],
)
def test_an_id_that_could_leave_a_folder_and_a_result_of_another_shape_are_refused(tmp_path, body, ask):
    with answering(200, body) as (url, _), pytest.raises(errors.NotCrumbs):
        ask(remote_at(url, tmp_path).reader())


def test_an_attachment_without_its_digest_is_left_out(tmp_path):
    with answering(200, pack(1, [(Part("a"), b"changed")])) as (url, _):
        assert remote_at(url, tmp_path).reader().attachments([AttachmentKey("a", "0" * 64)]) == {}


def test_a_redirect_is_not_followed():
    with answering(200) as (other, requests), answering(307, headers={"location": f"{other}/v1/store/x"}) as (url, _):
        with pytest.raises(errors.NotCrumbs, match=f"redirects to {other}. "):
            Connection(url, READ_TOKEN, "read").post("latest", b"")
        assert requests == []


def test_a_server_that_is_away_is_named():
    url = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(errors.Unreachable, match=f"server at {url}: connection refused"):
        Connection(url, READ_TOKEN, "read").post("latest", b"")


def test_a_certificate_must_be_trusted(tmp_path, monkeypatch):
    pem = tmp_path / "server.pem"
    options = "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    openssl = need("openssl", "install it, as with `apt install openssl`")
    subprocess.run([openssl, *options.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with answering(200, b"fine", tls=tls) as (url, requests):
        with pytest.raises(errors.Unreachable, match=r"certificate is not trusted .* SSL_CERT_FILE"):
            Connection(url, READ_TOKEN, "read").post("latest", b"")
        assert requests == []
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        assert Connection(url, READ_TOKEN, "read").post("latest", b"") == b"fine"


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("/var/lib/crumbs", "A folder goes in CRUMBS_DIR"),
        ("localhost:4318", "must begin with http"),
        ("postgresql://app:hunter2@localhost/crumbs", "is a database's URL"),
        ("http://app:hunter2@localhost", "no user, password or query"),
        ("http://localhost/?token=hunter2", "no user, password or query"),
        ("http://localhost:hunter2", "no valid host and port"),
        ("http://", "no valid host and port"),
    ],
)
def test_what_is_no_servers_url_is_refused_and_not_repeated(monkeypatch, tmp_path, url, message):
    monkeypatch.setenv("CRUMBS_URL", url)
    with pytest.raises(StoreError, match=message) as raised:
        open_store()
    assert "hunter2" not in str(raised.value)
    assert open_store(tmp_path).place == str(tmp_path)
