"""Two servers on one database. One has a checkout and settings in its folder, limits, and a network that can be cut."""

import gzip
import json
import secrets
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTracePartialSuccess
from prometheus_client.parser import text_string_to_metric_families

from crumbs_core.storage.postgres.tokens import create_token
from crumbs_ingest.receiver.access import Access
from tests.support.otlp import FAILED, protobuf, send, span, traces
from tests.support.processes import wait_for
from tests.support.relay import Relay
from tests.support.serving import Served
from tests.support.team import shared_team
from tests.team.routes import calls

FILES = {
    "crumbs.toml": '[redaction]\nkeys = ["locker"]\n',
    "app.py": "def work():\n    return 'only on the server'\n",
    "app.js": "f()\n//# sourceMappingURL=app.js.map\n",
    "app.js.map": json.dumps(
        {"version": 3, "sources": ["hidden.ts"], "sourcesContent": ["onlyOnTheServer()"], "mappings": "AAAA"}
    ),
}
OPTIONS = "--bytes-per-minute 100kB --max-body 1MB --allow-origin https://shop.example --allow-host crumbs"


class Second(NamedTuple):
    served: Served
    network: Relay
    folder: Path


@pytest.fixture(scope="module")
def second(tmp_path_factory):
    team, folder = shared_team(), tmp_path_factory.mktemp("checkout")
    for name, text in FILES.items():
        (folder / name).write_text(text, encoding="utf-8")
    for words in ("init -q", "add .", "-c user.name=T -c user.email=t@example.com commit -qm Start"):
        subprocess.run(["git", *words.split()], cwd=folder, check=True)
    port = urlsplit(team.url).port
    with closing(Relay(port)) as network:
        url = team.url.replace(f":{port}/", f":{network.port}/")
        with team.serving(*OPTIONS.split(), folder=folder, CRUMBS_DATABASE_URL=url) as served:
            yield Second(served, network, folder)


@pytest.fixture
def ours():
    return shared_team().project()


@pytest.fixture
def cid():
    return secrets.token_hex(16)


def post(url, token, body, path="/v1/traces", **headers):
    return send(url + path, body, authorization=f"Bearer {token}", **headers)


def stored(project, cid):
    with closing(project.store.reader()) as reader:
        return [json.loads(line) for line in reader.sealed_lines(cid)]


def test_behind_a_balancer_each_event_is_stored_once_and_either_server_shows_it(second, ours, cid):
    urls = [shared_team().server.url, second.served.url]
    with closing(Relay(*(urlsplit(url).port for url in urls))) as balancer, ThreadPoolExecutor(8) as pool:
        url = f"http://127.0.0.1:{balancer.port}"
        batches = [traces(span(n, "mail ann@example.org", traceId=cid)) for n in range(1, 21) for _ in range(2)]
        assert {reply.status for reply in pool.map(lambda batch: post(url, ours.write, batch), batches)} == {200}
        events = stored(ours, cid)
        assert [event["seq"] for event in events] == list(range(1, 21))
        [name] = {event["name"] for event in events}
        assert name.startswith("mail <email:")
        assert name in Served(url, None, None).ask("get_events", token=ours.read, id=cid)

    def revisions():
        return {post(url, ours.read, None, "/viewer/revision").json()["revision"] for url in urls}

    before = revisions()
    post(urls[0], ours.write, traces(span(21, traceId=cid)))
    assert len(before) == 1 and not revisions() & before


def test_a_recording_that_one_server_holds_is_stored_when_the_other_hears_of_the_failure(second, ours, cid):
    [held] = calls(Access.WRITE, "POST", "/v1/browser/recording/if-failed", cid)
    assert post(second.served.url, ours.write, held.body, held.url, content_type="text/plain").status == 202
    post(shared_team().server.url, ours.write, traces(span(1, traceId=cid, status=FAILED)))
    wait_for(lambda: "ui.recording" in [event["kind"] for event in stored(ours, cid)])


def test_an_agents_spans_in_one_project_do_not_touch_those_in_another(ours, cid):
    messages = json.dumps([{"role": "user", "parts": [{"type": "text", "content": "Refund order 7"}]}])
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "m", "gen_ai.input.messages": messages}
    theirs, url = shared_team().project(), shared_team().server.url
    post(url, theirs.write, traces(span(1, "chat", attributes, traceId=cid, status=FAILED, ms=1)))
    post(url, ours.write, traces(span(3, "chat", attributes, traceId=cid)))
    texts = json.dumps(stored(ours, cid))
    assert "Refund order 7" in texts and "retry" not in texts


def test_while_the_database_is_away_senders_are_told_to_wait_and_then_it_works_again(second, ours, cid):
    url, batch, unused = second.served.url, traces(span(2, traceId=cid)), shared_team().project()
    assert post(url, ours.write, traces(span(1, traceId=cid))).status == 200
    assert post(url, ours.read, None, "/viewer/counts").status == 200
    second.network.cut()
    try:
        replies = [post(url, token, batch) for token in (ours.write, unused.write)]
        replies.append(post(url, ours.read, None, "/viewer/counts"))
        assert [(reply.status, reply.headers["retry-after"]) for reply in replies] == [(503, "2")] * 3
        assert not any(str(second.network.port).encode() in reply.body for reply in replies)
        wait_for(lambda: send(f"{url}/readyz").status == 503)
        assert send(f"{url}/healthz").status == 200
    finally:
        second.network.mend()
    wait_for(lambda: post(url, ours.write, batch).status == send(f"{url}/readyz").status == 200)
    assert len(stored(ours, cid)) == 2


def test_writes_that_wait_for_the_database_leave_room_for_reads(ours, cid):
    team, [append] = shared_team(), calls(Access.WRITE, "POST", "/v1/store/append", cid)
    url, blocked = team.server.url, "SELECT count(*) FROM pg_locks WHERE NOT granted"
    post(url, ours.write, traces(span(1, traceId=cid)))
    with ThreadPoolExecutor(50) as pool:
        with team.database.connection() as connection:
            connection.execute("SELECT FROM crumbs.bundles WHERE project = %s FOR UPDATE", [ours.store.number])
            writes = [pool.submit(post, url, ours.write, append.body, append.url) for _ in range(50)]
            wait_for(lambda: team.database.rows(blocked)[0][0] >= 6)
            assert post(url, ours.read, None, "/viewer/counts").status == send(f"{url}/readyz").status == 200
            assert not any(write.done() for write in writes)
        assert {write.result().status for write in writes} == {200}
    assert len(stored(ours, cid)) == 2


def test_limits_answer_as_exporters_and_sentrys_sdks_expect(second, ours, cid):
    url, large = second.served.url, protobuf(traces(*(span(n, "x" * 1000, traceId=cid) for n in range(1, 1100))))
    bombing = create_token(shared_team().database, ours.name, "write")[1]
    for reply in (post(url, ours.write, large), post(url, bombing, gzip.compress(large), content_encoding="gzip")):
        assert reply.status == 413
        assert "1,000,000 bytes" in ExportTracePartialSuccess.FromString(reply.body).error_message
    assert post(url, bombing, {}).status == 429
    within = gzip.compress(b"{}" + b" " * 900_000)
    assert post(url, ours.write, within, content_encoding="gzip", content_type="application/json").status == 200

    reply = post(url, ours.write, protobuf(traces(span(1, traceId=cid))))
    assert reply.status == 429 and 60 < int(reply.headers["retry-after"]) <= 481
    assert "--bytes-per-minute" in ExportTracePartialSuccess.FromString(reply.body).error_message
    sentry = {"x_sentry_auth": f"Sentry sentry_key={ours.write}", "origin": "https://shop.example"}
    reply = send(f"{url}/api/1/envelope/", b"{}", content_type="text/plain", **sentry)
    assert (reply.status, reply.headers["x-sentry-rate-limits"]) == (429, f"{reply.headers['retry-after']}::key")
    assert "x-sentry-rate-limits" in reply.headers["access-control-expose-headers"]
    assert not stored(ours, cid)

    another = create_token(shared_team().database, ours.name, "write")[1]
    assert post(url, another, traces(span(1, traceId=cid))).status == 200


def test_names_and_origins_can_be_narrowed(second, ours):
    def status(**headers):
        return post(second.served.url, ours.write, {"resourceSpans": []}, **headers).status

    assert [status(host=host) for host in ("crumbs:4318", "10.0.0.7", "other.example")] == [200, 200, 421]
    assert [status(origin=origin) for origin in ("https://shop.example", "https://other.example")] == [200, 403]


def test_of_its_folder_a_server_reads_only_the_settings_and_it_writes_nothing(second, ours, cid):
    served, script = second.served, "https://shop.example/app.js"
    thrown = {"type": "Error", "stacktrace": f"Error: no\n    at f ({script}:1:1)"}
    thrown["scripts"] = [{"url": script, "size": len(FILES["app.js"]), "age_ms": 0.0}]
    event = {"cid": cid, "id": "a" * 16, "ts": 4e9, "kind": "exception", "name": "Error", "data": thrown}
    assert post(served.url, ours.write, {"events": [event]}, "/v1/browser", origin="https://shop.example").status == 200
    post(served.url, ours.write, traces(span(1, attributes={"locker": "north 17"}, traceId=cid)))
    text = json.dumps(stored(ours, cid))
    assert "app.js" in text and not any(word in text for word in ("hidden.ts", "onlyOnTheServer", "north 17"))

    assert "app.js" in served.ask("get_summary", token=ours.read, id=cid)
    for arguments in (
        {"path": "app.py", "line": 2},
        {"path": str(second.folder / "app.py"), "line": 2},
        {"commit": "HEAD"},
    ):
        assert "a team's server has none" in served.ask("blame_line", token=ours.read, **arguments)
    assert {path.name for path in second.folder.iterdir()} == {".git", *FILES}


def test_prometheus_reads_the_counts(second, ours):
    def samples():
        families = text_string_to_metric_families(send(f"{second.served.url}/metrics").body.decode())
        return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}

    refused = ("crumbs_requests_total", "/v1/logs", "403")
    post(second.served.url, ours.read, {"resourceLogs": []}, "/v1/logs")
    found = wait_for(lambda: refused in (found := samples()) and found)
    assert (found[refused], found["crumbs_request_duration_seconds_count", "/v1/logs"]) == (1, 1)
    assert found["crumbs_ready",] == 1
