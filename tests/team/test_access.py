"""Every route of a team's server, with every token that must not open it."""

import re
import secrets
from contextlib import closing

import httpx2
import pytest

from crumbs_core.storage.interface import Filter
from crumbs_core.storage.postgres.tokens import create_token, revoke_token
from crumbs_ingest.receiver.access import Access
from tests.support.otlp import FAILED, send, span, traces
from tests.support.processes import wait_for
from tests.support.team import shared_team
from tests.team.routes import WORD, calls, routes

ROUTES = routes()
GUARDED = [route for route in ROUTES if route[0] is not Access.OPEN]
RECORDED = "zanzibar"
"""Only what the project `ours` has recorded holds it."""


@pytest.fixture(scope="module")
def http():
    headers = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
    with httpx2.Client(base_url=shared_team().server.url, headers=headers, timeout=60, trust_env=False) as client:
        yield client


def ask(http, call, token=None, **headers):
    headers |= {"authorization": f"Bearer {token}"} if token else {}
    return http.request(call.method, call.url, content=call.body, headers=headers)


def record(project, cid):
    failure = span(1, f"{WORD} {RECORDED}", traceId=cid, status=FAILED)
    batch = traces(failure, resource={"service.name": RECORDED})
    assert send(f"{shared_team().server.url}/v1/traces", batch, authorization=f"Bearer {project.write}").status == 200


def contents(project):
    with closing(project.store.reader()) as reader:
        return {entry.id: b"".join(reader.sealed_lines(entry.id)) for entry in reader.entries(Filter())}


@pytest.fixture(scope="module")
def cid():
    return secrets.token_hex(16)


@pytest.fixture(scope="module")
def ours(cid):
    project = shared_team().project()
    record(project, cid)
    return project


def test_the_routes_that_need_no_token_are_these_and_show_nothing(http, ours, cid):
    unguarded = [route for route in ROUTES if route not in GUARDED]
    scripts = {pattern for _, _, pattern in unguarded if re.fullmatch(r"/[\w-]+\.js", pattern)}
    assert {pattern for _, _, pattern in unguarded} - scripts == {"/", "/s/{token}", "/healthz", "/readyz", "/metrics"}
    http.get(f"/{RECORDED}/api/{ours.name}/envelope/")
    for route in unguarded:
        for token in (None, ours.read):
            reply = ask(http, calls(*route, cid)[0], token)
            assert reply.status_code == (404 if route[2].startswith("/s/") else 200)
            assert not any(text in reply.text for text in (RECORDED, cid, ours.name, ours.read))


def test_no_route_opens_without_its_own_kind_of_token(http, ours, cid):
    database, before = shared_team().database, contents(ours)
    revoked = {access: create_token(database, ours.name, access.value)[1] for access in (Access.READ, Access.WRITE)}
    assert all(revoke_token(database, token) for token in revoked.values())
    for access, method, pattern in GUARDED:
        right, wrong = (ours.read, ours.write) if access is Access.READ else (ours.write, ours.read)
        tokens = [None, "nonsense", right[:-8] + "0" * 8, re.sub("read|write", access.value, wrong), revoked[access]]
        call = calls(access, method, pattern, cid)[0]
        replies = [ask(http, call, token) for token in (*tokens, wrong)]
        assert [reply.status_code for reply in replies] == [401] * len(tokens) + [403], pattern
        assert all(reply.json().keys() == {"message"} and RECORDED not in reply.text for reply in replies)
        if access is Access.READ:  # a token that reads is not taken where proxies would log it
            in_url = call._replace(url=f"{call.url.partition('?')[0]}?sentry_key={right}")
            assert ask(http, in_url).status_code == 401
        for other in {"GET", "POST", "PUT", "OPTIONS"} - {method}:
            assert ask(http, call._replace(method=other)).status_code == 401, (other, pattern)
    assert contents(ours) == before


def test_what_one_project_records_changes_no_answer_to_another(http):
    ours, theirs, cid = shared_team().project(), shared_team().project(), secrets.token_hex(16)
    reads = [call for route in GUARDED if route[0] is Access.READ for call in calls(*route, cid)]

    def answers(project):
        replies = [ask(http, call, project.read) for call in reads]
        assert {reply.status_code for reply in replies} <= {200, 400}
        return [re.sub(r"\d{4}-\d\d-\d\d[ T][\d:.]+|\d{10}\.\d+", "now", reply.text) for reply in replies]

    before = answers(theirs)
    record(ours, cid)
    shown = {call.url.partition("?")[0] for call, text in zip(reads, answers(ours), strict=True) if RECORDED in text}
    assert shown >= {"/mcp", "/viewer/bundle", "/viewer/list", "/v1/store/entries", "/v1/store/sealed_lines"}
    assert answers(theirs) == before


def test_a_write_token_writes_only_to_its_project_and_learns_nothing(http, ours, cid):
    before = contents(ours)
    for route in [route for route in GUARDED if route[0] is Access.WRITE]:
        theirs, [call] = shared_team().project(), calls(*route, cid)
        first, again = ask(http, call, theirs.write), ask(http, call, theirs.write)
        assert (first.status_code, first.text) == (again.status_code, again.text), route
        assert RECORDED not in first.text
        if call.body != b"{}" and not call.url.endswith("/if-failed"):
            assert first.status_code == 200 and len(contents(theirs)) == 1, route
    assert contents(ours) == before


def test_a_token_in_use_stops_working_once_it_is_revoked(http):
    project, [call] = shared_team().project(), calls(Access.WRITE, "POST", "/v1/traces", secrets.token_hex(16))
    assert ask(http, call, project.write).status_code == 200
    revoke_token(shared_team().database, project.write)
    wait_for(lambda: ask(http, call, project.write).status_code == 401)
    assert http.get("/viewer/counts", headers={"authorization": f"Bearer {project.read}"}).status_code == 200


def test_any_name_and_any_page_may_send_but_only_the_viewer_reads(http, cid):
    project, [call] = shared_team().project(), calls(Access.WRITE, "POST", "/v1/browser", cid)
    for host in ("crumbs:4318", "crumbs.example.com", "10.0.0.7:4318"):
        reply = ask(http, call, project.write, host=host, origin="https://shop.example")
        assert (reply.status_code, reply.headers["access-control-allow-origin"]) == (200, "https://shop.example")
    assert http.options("/v1/browser", headers={"origin": "https://shop.example"}).status_code == 204
    read = calls(Access.READ, "POST", "/mcp", cid)[0]
    for origin, status in (("https://crumbs.example.com", 200), ("https://shop.example", 403)):
        assert ask(http, read, project.read, host="crumbs.example.com", origin=origin).status_code == status


def test_a_token_that_is_recorded_is_masked(http, cid):
    project = shared_team().project()
    batch = traces(span(1, f"call {project.read} and https://{project.write}@crumbs.example.com/1", traceId=cid))
    http.post("/v1/traces", json=batch, headers={"authorization": f"Bearer {project.write}"})
    [lines] = contents(project).values()
    assert b"call <" in lines and project.read[-20:].encode() not in lines and project.write[-20:].encode() not in lines
