"""Nothing that explains a run comes from another environment, or from another host's own database."""

import os
import subprocess
from pathlib import Path

import pytest

from crumbs_core.errors import CrumbsError
from crumbs_core.model.origin import Origin
from crumbs_core.model.repeats import input_digest
from crumbs_mcp import Library
from crumbs_mcp._source import Source
from tests.support.processes import crumbs, recorded
from tests.support.stores import T0, event, stored, write

OLD, NEW = "a1b2c3d" + "e" * 33, "f4e5d6c" + "b" * 33
STAGING, PRODUCTION, LAPTOP = Origin("staging", "web-1"), Origin("production", "web-3"), Origin(host="box")


@pytest.fixture
def serve(store):
    """Records requests a minute apart, in bundles named r1, r2 and so on."""
    made = []

    def serve(origin, *steps, status=200, route="GET /cart", service="shop", before=(), **data):
        made.append(f"r{len(made) + 1}")
        data = {"method": route.split()[0], "url": route.split()[1], "status_code": status, "commit": OLD} | data
        drafts = [event("http.server", route, data, status="error" if status >= 500 else "ok", duration_ms=20)]
        drafts += [{"parent": "s1", **step} for step in steps]
        origin.stamp(drafts)
        write(store, made[-1], *drafts, *before, at=T0 + 60 * len(made), service=service)
        return made[-1]

    return serve


def cited(library, id):
    return {citation.bundle for citation in library.summary(id, max_tokens=6000).citations} - {id}


def change(database):
    row = {"key": {"id": 7}, "before": {"id": 7, "rate": 5}, "after": {"id": 7, "rate": None}}
    return event("db.row", "UPDATE orders", {"database": database, "table": "orders", "operation": "UPDATE"} | row)


def read(database):
    query = {"statement": "SELECT * FROM orders WHERE id = 7", "rows": [{"id": 7, "rate": None}], "row_count": 1}
    return event("db.query", "SELECT orders", {"database": database, "table": "orders", "operation": "SELECT"} | query)


def test_peers_repeats_and_passes_stay_within_an_environment(serve, library):
    for origin in (STAGING, LAPTOP) * 4:
        serve(origin)
    for origin in (STAGING, LAPTOP, LAPTOP):
        serve(origin, status=500)
    failure = serve(PRODUCTION, status=500)
    serve(LAPTOP, commit=NEW)
    serve(STAGING, commit=NEW)
    summary = library.summary(failure)
    assert (summary.standing.count, summary.standing.state, summary.passed_since) == (1, "open", [])
    with pytest.raises(CrumbsError, match="No passing run"):
        library.compare(failure)
    counts = {row.environment: row.count for row in library.list(status="failed")}
    assert counts == {"production": 1, "staging": 1, None: 2}
    passed = serve(PRODUCTION._replace(host="web-4"), commit=NEW)
    assert library.summary(failure).passed_since == [passed]
    assert "B: OK «GET /cart -> 200» in staging" in library.compare(failure, "r1").text


@pytest.mark.parametrize(("commit", "words"), [(NEW, "on changed code"), (OLD, "but on the same code")])
def test_a_rerun_elsewhere_stays_linked_and_says_so(serve, store, library, commit, words):
    failure = serve(PRODUCTION, status=500, commit=OLD[:7], release="1.4")
    source = Source(store)
    digest = input_digest(source.bundle(failure).head)
    source.close()
    verdict = event("note", "rerun", {"rerun_of": failure, "passed_input": digest})
    rerun = serve(LAPTOP, commit=commit, rerun_of=failure, before=[verdict])
    summary = library.summary(failure)
    assert (summary.passed_since, summary.standing.passed_in) == ([rerun], "none")
    assert f"later in a rerun with no environment, {words}" in summary.text
    assert "(passed in a rerun with no environment)" in library.list().text


@pytest.mark.parametrize(
    ("database", "writer", "reader", "joined"),
    [
        ("db.example:5432/shop", PRODUCTION._replace(host="worker-1"), PRODUCTION, True),
        ("db.example:5432/shop", STAGING, PRODUCTION, False),
        ("db.example:5432/shop", LAPTOP, PRODUCTION, False),
        ("localhost:3306/shop", PRODUCTION, PRODUCTION, True),
        ("localhost:3306/shop", PRODUCTION._replace(host="web-4"), PRODUCTION, False),
        ("localhost:3306/shop", PRODUCTION._replace(container="a"), PRODUCTION._replace(container="b"), False),
        ("localhost:3306/shop", PRODUCTION._replace(host="a"), PRODUCTION._replace(container="a"), True),
        ("host.docker.internal:3306/shop", LAPTOP._replace(container="a"), LAPTOP._replace(container="b"), True),
        ("/cloudsql/acme:eu:main:3306/shop", PRODUCTION._replace(host="web-4"), PRODUCTION, True),
        ("/srv/shop.db#1f", PRODUCTION._replace(host="web-4"), PRODUCTION, False),
        ("/srv/shop.db#1f", PRODUCTION._replace(container="a"), PRODUCTION._replace(container="b"), True),
        ("/srv/shop.db#1f", Origin(), LAPTOP, True),  # the row was written by a release that stored no host
    ],
)
def test_row_history_follows_one_database(serve, library, database, writer, reader, joined):
    written = serve(writer, change(database), route="POST /address", service="admin")
    failure = serve(reader, read(database), status=500)
    assert cited(library, failure) == ({written} if joined else set())


@pytest.mark.parametrize(
    ("cache", "writer", "joined"),
    [
        ("redis.example:6379/0", PRODUCTION._replace(host="web-4"), True),
        ("redis.example:6379/0", STAGING, False),
        ("localhost:6379/0", PRODUCTION._replace(host="web-4"), False),
    ],
)
def test_a_cache_entry_has_a_writer_in_the_same_cache(serve, library, cache, writer, joined):
    entry = {"system": "redis", "store": cache, "key": "price:7", "value": 1250}
    written = serve(writer, event("cache", "SET", entry | {"command": "SET", "operation": "set"}), route="POST /price")
    hit = event("cache", "GET", entry | {"command": "GET", "operation": "get", "hit": True})
    assert cited(library, serve(PRODUCTION, hit, status=500)) == ({written} if joined else set())


def test_a_service_that_names_no_environment_goes_by_its_callers(serve, library):
    def called_from(environment, *steps, **data):
        caller = event("http.server", "GET /", service="gateway", environment=environment, status="ok")
        return serve(Origin(), *steps, before=[caller], **data)

    called_from("staging", change("db:5432/shop"), route="POST /address")
    failure = called_from("production", read("db:5432/shop"), status=500)
    called_from("staging")
    assert cited(library, failure) == set()
    assert [row.id for row in library.list(environment="production")] == [failure]


def test_the_filter_is_wherever_service_is(serve, library):
    local = serve(LAPTOP, status=500)
    assert " | shop | " in library.list().text
    assert "box" not in library.summary(local).text
    ids = [serve(STAGING, release="1.4"), serve(STAGING._replace(host="web-2"), release="1.5")]
    serve(PRODUCTION, release="1.3")
    assert [row.id for row in library.list(environment="staging")] == ids[::-1]
    assert [row.id for row in library.list(environment="none")] == [local]
    assert {match.id for match in library.search("cart", environment="staging")} == set(ids)
    assert " in staging" in library.search("cart", environment="staging").text
    rows = library.list().text
    assert "| shop in staging on web-2, release 1.5 |" in rows
    assert "| shop in production |" in rows
    known = "Recorded environments: none, production, staging."
    assert known in library.list(environment="prod").text
    assert known in library.search("cart", environment="prod").text
    with pytest.raises(CrumbsError, match=known):
        library.drift(environment="prod")


def test_drift_compares_the_runs_of_one_environment(serve, library):
    for _ in range(45):
        serve(PRODUCTION)
    for status in [200] * 22 + [500] * 22:
        serve(STAGING, status=status)
    drift = library.drift()
    assert (drift.verdict, drift.environment) == ("no_drift", "production")
    assert "Name another to check it: staging." in drift.text
    assert library.drift(environment="staging").verdict == "drift"


def test_an_export_keeps_the_environment_of_its_excerpts(serve, library):
    for _ in range(4):
        serve(PRODUCTION)
    written = serve(PRODUCTION, change("localhost:3306/shop"), route="POST /address")
    failure = serve(PRODUCTION, read("localhost:3306/shop"), status=500)
    serve(STAGING, status=500)
    crumbs("export", "--environment", "production", "--status", "failed", "-o", "ticket.zip")
    received = Library("ticket.zip")
    assert [row.id for row in received.list()] == [failure]
    assert written in cited(received, failure)
    assert received.summary(failure).text == library.summary(failure).text


def test_deploys_are_per_environment_and_a_checkout_wins(store):
    def run(environment, commit):
        variables = {"CRUMBS_ENVIRONMENT": environment, "SOURCE_COMMIT": commit}
        recorded("with crumbs.span('job'): pass\ncrumbs.flush(60)", env=os.environ | variables)

    run("production", OLD)
    run("staging", NEW)
    assert stored(store, "deploy") == []
    Path(".gitignore").write_text("*", encoding="utf-8")
    git = ["git", "-c", "user.name=Ann", "-c", "user.email=ann@example.org"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    head = subprocess.check_output([*git, "rev-parse", "HEAD"], encoding="utf-8").strip()
    run("production", NEW)
    [deploy] = stored(store, "deploy")
    assert (deploy["environment"], deploy["data"]["previous_commit"]) == ("production", OLD)
    assert [one["data"]["commit"] for one in stored(store, "span")] == [OLD, NEW, head]
