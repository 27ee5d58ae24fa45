"""The ways in which an SDK sends."""

import base64
import gzip
import json
import time
import zlib

import brotli
import pytest
import zstandard

from crumbs_core.model.times import format_time, parse_time
from tests.intake.conftest import READ, WRITE
from tests.intake.envelopes import envelope, error
from tests.support.otlp import send
from tests.support.stores import stored

AUTH = {"x_sentry_auth": f"Sentry sentry_version=7,sentry_key={WRITE}, sentry_client=test/1"}
PACKERS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstandard.compress}


def post(server, body, path="/api/1/envelope/", **headers):
    return send(server.url + path, body, content_type="text/plain;charset=UTF-8", **headers)


def body_of(cid, **header):
    return envelope(("event", error(cid, cid)), header={"event_id": cid, **header})


def is_stored(server, cid):
    return len(stored(server.store, "exception", cid)) == 1


@pytest.mark.parametrize("encoding", PACKERS)
def test_each_encoding_is_read_within_the_limit(server, cid, encoding):
    pack = PACKERS[encoding]
    reply = post(server, pack(body_of(cid)), content_encoding=encoding, **AUTH)
    assert (reply.status, reply.json()) == (200, {"id": cid}) and is_stored(server, cid)
    huge = pack(bytes(65 * 2**20), **{"quality": 1} if encoding == "br" else {})
    assert post(server, huge, content_encoding=encoding, **AUTH).status == 413
    assert post(server, b"\xff" * 40, content_encoding=encoding, **AUTH).status == 400


@pytest.mark.parametrize("way", ["header", "authorization", "query", "envelope", "packed envelope"])
@pytest.mark.parametrize(("key", "status"), [(WRITE, 200), (READ, 403), ("other", 401)])
def test_each_place_of_the_key(server, cid, way, key, status):
    in_envelope = body_of(cid, dsn=f"http://{key}:@crumbs.test/1") + b"\n" * 2**17
    body, options = {
        "header": (body_of(cid), {"x_sentry_auth": f"Sentry sentry_key={key}"}),
        "authorization": (body_of(cid), {"authorization": f"Sentry sentry_version=7, sentry_key={key}"}),
        "query": (body_of(cid), {"path": f"/api/1/envelope/?sentry_version=7&sentry_key={key}"}),
        "envelope": (in_envelope, {}),
        "packed envelope": (gzip.compress(in_envelope), {"content_encoding": "gzip"}),
    }[way]
    assert post(server, body, **options).status == status
    assert is_stored(server, cid) == (status == 200)


@pytest.mark.parametrize("pack", [bytes, zlib.compress, lambda raw: base64.b64encode(zlib.compress(raw))])
def test_the_older_route(server, cid, pack):
    reply = post(server, pack(json.dumps(error(cid, cid)).encode()), "/api/1/store/", **AUTH)
    assert reply.json() == {"id": cid} and is_stored(server, cid)


@pytest.mark.parametrize(("ahead", "stored_ahead"), [(10**8, 0), (-(10**6), -(10**6))])
def test_a_clock_that_is_ahead_is_corrected(server, cid, ahead, stored_ahead):
    now = time.time()
    event = error(cid, cid, timestamp=now + ahead, breadcrumbs=[])
    post(server, envelope(("event", event), header={"sent_at": format_time(now + ahead)}), **AUTH)
    [thrown] = stored(server.store, "exception", cid)
    assert parse_time(thrown["ts"]) == pytest.approx(now + stored_ahead, abs=600)


def test_a_page_may_send_and_read_the_reply(server, cid):
    origin = "http://localhost:5173"
    preflight = send(f"{server.url}/api/1/envelope/", method="OPTIONS", origin=origin)
    reply = post(server, body_of(cid), f"/api/1/envelope/?sentry_key={WRITE}", origin=origin)
    assert (preflight.status, reply.status, reply.headers["access-control-allow-origin"]) == (204, 200, origin)


def test_only_what_is_no_envelope_is_refused(server, cid):
    assert post(server, body_of(cid)).status == 401
    assert post(server, envelope(("sessions", {}), ("profile", b"\xff")), **AUTH).status == 200
    for path in ("/api/1/envelope/", "/api/1/store/"):
        reply = post(server, b"hello", path, **AUTH)
        assert reply.status == 400 and "not a Sentry" in reply.json()["message"]
