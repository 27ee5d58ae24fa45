"""What the map holds, and which bundles lie behind its parts."""

import json
import random
from contextlib import closing

import pytest

from crumbs_core.storage.files.store import FileStore
from crumbs_core.storage.opening import open_store
from crumbs_core.storage.remote.store import RemoteStore
from crumbs_mcp._map import sample
from crumbs_mcp._source import Source
from crumbs_mcp._viewer.answers.system_map import bundles_on_map, system_map
from tests.map.traces import calls, checkout, queries, record, requests, serves, step, trace
from tests.support.processes import crumbs
from tests.support.stores import T0
from tests.support.team import shared_team
from tests.support.transcripts import Claude, imported, run_id

CHECKOUT = {
    "web > catalog": (2, 0),
    "web > checkout": (2, 1),
    "checkout > payments": (2, 1),
    "payments > api api.pay.example": (2, 0),
    "payments > database db:5432/shop": (2, 0),
}


def mapped(store, **filters):
    with closing(Source(store)) as source:
        return system_map(source, **filters)


def behind(store, part, **filters):
    with closing(Source(store)) as source:
        return [row.bundle.id for row in bundles_on_map(source, part.id, **filters).bundles]


def named(found):
    return {node.name if node.kind == "service" else f"{node.kind} {node.name}": node for node in found.nodes}


def lines(found):
    names = {node.id: name for name, node in named(found).items()}
    return {f"{names[call.caller]} > {names[call.callee]}": call for call in found.calls}


def counted(parts):
    return {name: (part.bundles, part.failed) for name, part in parts.items()}


def test_each_part_counts_its_bundles_and_leads_to_them_with_the_failures_first(store):
    record(store, trace("bad", checkout(failed=True)), trace("good", checkout(), T0 + 1), trace("home", serves("web")))
    found = mapped(store)
    assert counted(lines(found)) == CHECKOUT
    assert counted(named(found))["web"] == (3, 1)
    assert behind(store, named(found)["web"]) == ["bad", "good", "home"]
    assert behind(store, lines(found)["web > catalog"]) == ["good", "bad"]
    first, second = found.hosts
    assert (first.name, [service.name for service in first.services]) == ("node-1", ["web"])
    (container,) = second.services[0].containers
    assert (container.name, behind(store, container)) == ("payments-1", ["bad", "good"])
    assert (found.coverage.bundles, found.coverage.newest) == (3, None)


def test_an_export_a_database_and_a_server_give_the_same_map_as_a_folder(store, tmp_path):
    team, runs = shared_team(), [trace("bad", checkout(failed=True)), trace("good", checkout(), T0 + 1)]
    project = team.project()
    record(store, *runs)
    record(project.store, *runs)
    crumbs("export", "--service", "web", "--dir", store.path, "--output", tmp_path / "runs.zip")
    remote = RemoteStore(team.server.url, store, read_token=project.read)
    for other in (open_store(str(tmp_path / "runs.zip")), project.store, remote):
        assert mapped(other) == mapped(store)
        assert behind(other, named(mapped(other))["payments"]) == ["bad", "good"]


def test_the_order_in_which_batches_arrive_plays_no_part(store):
    drafts = trace("bad", checkout(failed=True)) + trace("good", checkout())
    random.Random(1).shuffle(drafts)
    for start in range(0, len(drafts), 4):
        record(store, drafts[start : start + 4])
        found = mapped(store)
    assert counted(lines(found)) == CHECKOUT


def test_an_unanswered_request_to_a_recorded_service_is_no_outside_api(store):
    answered = requests("http://10.0.0.7:81/a", serves("stock"))
    shared = [requests(f"https://shop.example/{name}", serves(name)) for name in ("users", "orders")]
    unanswered = ["http://10.0.0.7:81/b", "http://mail.prod.svc.cluster.local/", "http://127.0.0.1:9000/"]
    unanswered += [
        "https://shop.example/x",
        "https://mail.example.com/",
        "https://bank.example/",
        "http://mail.prod:81",
    ]
    record(
        store,
        trace("old", serves("mail"), T0 - 9000),
        trace("direct", serves("tax", data={"request_headers": {"host": "localhost:9000"}})),
        trace("scanned", serves("tax", data={"request_headers": {"host": "bank.example"}})),
        trace("good", serves("web", answered, *shared)),
        trace("bad", serves("web", *(requests(url, failed=True) for url in unanswered), failed=True)),
    )
    assert counted(lines(mapped(store, since="2026-03-02T10:00:00Z"))) == {
        "web > stock": (2, 1),
        "web > mail": (1, 1),
        "web > tax": (1, 1),
        "web > users": (1, 0),
        "web > orders": (1, 0),
        "web > gateway shop.example": (1, 1),
        "web > api mail.example.com": (1, 1),
        "web > api bank.example": (1, 1),
    }


def test_a_map_has_one_environment_and_names_another_only_where_it_is_called(store):
    elsewhere = [draft | {"environment": "production"} for draft in serves("web", queries("live:5432/shop"))]
    record(
        store,
        trace("crossing", serves("web", requests("https://shop.example/", elsewhere))),
        trace("laptop", serves("script"), T0 - 1, environment=None),
    )
    assert [(node.name, node.within) for node in mapped(store).nodes] == [("web", ""), ("web", "production")]
    assert set(named(mapped(store, environment="none"))) == {"script"}
    assert mapped(store, environment="staging", until="2026-03-01").nodes == []


def test_a_task_joins_the_service_that_queued_it_to_its_worker(store):
    queued = step("span", "queue send", {"task_id": "1"})
    link = [{"cid": "request", "id": queued[0]["id"]}]
    record(
        store,
        trace("request", serves("web", queued)),
        trace("celery", step("span", "send", {"task": "send"}, service="mailer", links=link, failed=True)),
        trace("rq", step("span", "send", {"task": "send", "queue": "low"}, service="printer", links=link)),
    )
    expected = {"web > mailer": (1, 1), "web > queue low": (1, 0), "queue low > printer": (1, 0)}
    assert counted(lines(mapped(store))) == expected


def test_imported_spans_give_queues_caches_and_remote_calls(store, tmp_path):
    def span(service, number, parent, kind, **attributes):
        def listed(values):
            return [{"key": key.replace("_", "."), "value": {"stringValue": text}} for key, text in values.items()]

        own = {"traceId": "ab" * 16, "spanId": f"{number:016}", "parentSpanId": f"{parent:016}" if parent else ""}
        own |= {"name": "work", "kind": kind, "startTimeUnixNano": f"{T0 + number:.0f}000000000"}
        resource = {"attributes": listed({"service_name": service, "host_name": "node-1"})}
        return {"resource": resource, "scopeSpans": [{"spans": [own | {"attributes": listed(attributes)}]}]}

    topic = {"messaging_system": "kafka", "messaging_destination_name": "orders"}
    spans = [
        span("web", 1, 0, 2),
        span("web", 2, 1, 3, db_system="redis", db_statement="GET a", server_address="cache"),
        span("web", 3, 1, 3, rpc_system="grpc", server_address="10.1.1.1"),
        span("stock", 4, 3, 2, rpc_system="grpc"),
        span("web", 5, 1, 3, rpc_system="grpc", server_address="maps.example", server_port="443"),
        span("web", 6, 1, 4, **topic),
        span("mailer", 7, 6, 5, **topic),
        span("web", 8, 1, 3, peer_service="mysql"),
        span("web", 9, 1, 3, peer_service="mailer"),
    ]
    (tmp_path / "spans.json").write_text(json.dumps({"resourceSpans": spans}))
    imported(store, tmp_path / "spans.json")
    expected = ["cache cache", "stock", "api maps.example", "queue orders", "database ", "mailer"]
    assert set(lines(mapped(store))) == {"queue orders > mailer", *(f"web > {callee}" for callee in expected)}


def test_a_database_on_localhost_is_another_on_each_host(store):
    record(store, *(trace(host, serves("web", queries("localhost:5432/a"), queries(), host=host)) for host in "ab"))
    databases = [(node.name, node.within) for node in mapped(store).nodes if node.kind == "database"]
    assert databases == [("db:5432/shop", ""), ("localhost:5432/a", "a"), ("localhost:5432/a", "b")]


def test_the_many_sites_of_a_crawler_are_folded_except_those_that_failed(store):
    record(
        store, trace("crawl", serves("bot", *(requests(f"https://s{n}.example", failed=n == 29) for n in range(30))))
    )
    nodes = named(mapped(store))
    assert (len(nodes), nodes["api "].stands_for, nodes["api s29.example"].failed) == (7, 25, 1)
    assert behind(store, nodes["api "]) == ["crawl"]


def test_a_service_shows_its_latest_deploy_or_else_the_version_of_its_runs(store):
    def deploy(cid, release, at, **where):
        return trace(cid, step("deploy", "deploy", {"release": release}, service="web"), at, **where)

    def run(at, release):
        return trace(f"at-{at}", serves("web", calls("stock", data={"release": release})), T0 + at)

    record(store, deploy("d1", "v1", T0 - 9), deploy("d2", "v2", T0 - 8), deploy("d3", "v3", T0 - 7, environment="ci"))
    record(store, run(0, "s1"), run(1, "s2"), run(2, "s1"))
    nodes = named(mapped(store, since="2026-03-02T10:15:04Z"))
    assert (nodes["web"].deploy.version, nodes["web"].deploy.bundle) == ("v2", "d2")
    assert (nodes["stock"].deploy.version, nodes["stock"].deploy.time) == ("s2", 1000 * (T0 + 1))


def test_coding_runs_are_on_their_host_and_are_no_service(store, tmp_path):
    record(store, trace("home", serves("web")))
    imported(store, Claude(1, "/srv/shop").prompt("Fix it").say("Done").save(tmp_path / "run.jsonl"))
    found = mapped(store)
    ((runs,),) = [host.agents for host in found.hosts]
    assert (set(named(found)), behind(store, runs)) == ({"web"}, [run_id(1)])


def test_a_large_store_is_sampled_without_losing_a_rare_service_or_an_old_failure(store, monkeypatch):
    record(
        store,
        trace("rare", serves("cron", queries()), T0 - 3),
        trace("huge", serves("batch", *(queries() for _ in range(50))), T0 - 2),
        trace("broken", serves("web", requests("https://bank.example/", failed=True), failed=True), T0 - 1),
        *(trace(f"busy-{n}", serves("web", queries()), T0 + n) for n in range(100)),
    )
    monkeypatch.setattr(sample, "MAX_BUNDLES", 30)
    monkeypatch.setattr(sample, "MAX_EVENTS", 200)
    found = mapped(store)
    assert (found.coverage.bundles, found.coverage.newest, found.coverage.unread) == (30, 27, 1)
    assert {"cron", "batch", "api bank.example"} < set(named(found))
    assert len(behind(store, named(found)["web"])) == named(found)["web"].bundles == 28
    assert mapped(store, until="2026-03-02T10:15:10Z").coverage.newest is None


def test_one_store_is_not_answered_from_what_was_read_of_another(store, tmp_path):
    other = FileStore(tmp_path / "other")
    record(store, trace("same", serves("web")))
    record(other, trace("same", serves("bank")))
    assert [set(named(mapped(one))) for one in (store, other)] == [{"web"}, {"bank"}]


@pytest.mark.parametrize("url", ["", "/relative", "http://[::1", "http://a:port/", "http://<ip:0123456789ab>:80/"])
def test_an_odd_address_does_no_harm(store, url):
    record(store, trace("odd", serves("web", requests(url))))
    assert "web" in named(mapped(store))
