"""A row's history stays within its own database."""

import sys

import pytest

from crumbs_ingest.otlp.spans import OtlpSpan, span_drafts
from crumbs_mcp import Library
from tests.support.processes import crumbs
from tests.support.stores import T0, event, stored, write

DELETER, READER = "a" * 32, "b" * 32
PG = {"system": "postgresql", "database": "6f1:5432/9", "schema": "public", "endpoint": "localhost:5432/shop"}
OLD = {"system": "postgresql"}


def delete(store, where, service="shop", cid=DELETER, at=T0):
    data = {"operation": "DELETE", "table": "items", **where}
    row = {name: held for name, held in data.items() if name not in ("system", "endpoint")}
    write(
        store,
        cid,
        event("http.server", "POST /purge", {"method": "POST", "url": "/purge", "status_code": 200}, status="ok"),
        event("db.query", "DELETE items", data | {"row_count": 1}, parent="s1", status="ok"),
        event("db.row", "DELETE items", row | {"key": {"id": 7}, "before": {"id": 7, "kind": "cup"}}, parent="s2"),
        service=service,
        at=at,
    )


def is_blamed(store, where, service="shop", statement="SELECT * FROM items WHERE id = 7"):
    data = {"operation": "SELECT", "table": "items", "statement": statement, "row_count": 0, **where}
    write(
        store,
        READER,
        event("http.server", "GET /items/7", {"method": "GET", "url": "/items/7", "status_code": 500}, status="error"),
        event("db.query", "SELECT items", data, parent="s1", status="ok"),
        service=service,
        at=T0 + 60,
    )
    text = Library(store.path).summary(READER).text
    assert ("had been deleted" in text) == ("POST /purge" in text) or "kind" in statement
    return "had been deleted" in text


@pytest.mark.parametrize(
    ("written", "read", "reader", "linked"),
    [
        (PG, PG | {"endpoint": "pooler:6432/shop"}, "other", True),
        (PG, PG | {"database": "6f1:5432/10"}, "shop", False),
        (PG, PG | {"schema": "north"}, "shop", False),
        (PG | {"schema": "north"}, PG | {"schema": "north"}, "other", True),
        (OLD, OLD, "shop", True),
        (OLD, OLD, "other", False),
        ({"system": "sqlite"}, OLD, "shop", False),
        (OLD, PG, "shop", True),
        (OLD, PG, "other", False),
        (PG, OLD, "shop", True),
        (PG, OLD, "other", False),
        ({"system": "sqlite"}, {"system": "sqlite", "database": ":memory:1"}, "shop", False),
    ],
)
def test_a_delete_is_named_only_within_its_database(store, written, read, reader, linked):
    delete(store, written)
    assert is_blamed(store, read, reader) == linked


def test_older_events_are_not_given_to_one_of_a_services_two_databases(store):
    delete(store, OLD)
    delete(store, PG | {"database": "another"}, cid="c" * 32, at=T0 + 1)
    assert not is_blamed(store, PG)


@pytest.mark.parametrize(("read_at", "linked"), [(1, True), (3, False)])
def test_what_is_read_after_the_crash_is_no_cause_of_it(store, library, read_at, linked):
    delete(store, PG, at=T0 - 60)
    data = {"operation": "SELECT", "table": "items", "statement": "SELECT * FROM items WHERE id = 7", "row_count": 0}
    write(
        store,
        READER,
        event("http.server", "GET /cart", {"method": "GET", "url": "/cart", "status_code": 500}, status="error"),
        event("exception", "KeyError", {"type": "KeyError", "handled": False}, parent="s1", ts=T0 + 2),
        event("db.query", "SELECT items", data | PG, parent="s1", status="ok", ts=T0 + read_at),
    )
    assert ("had been deleted" in library.summary(READER).text) == linked


@pytest.mark.parametrize(("kind", "linked"), [("cup", True), ("jug", False)])
def test_a_deleted_row_that_the_query_would_not_have_found_is_no_cause(store, kind, linked):
    delete(store, PG)
    assert is_blamed(store, PG, statement=f"SELECT * FROM items WHERE id = 7 AND kind = '{kind}'") == linked


@pytest.mark.parametrize(
    ("attributes", "linked"),
    [
        ({"db.namespace": "shop", "server.address": "127.0.0.1"}, True),
        ({"db.name": "shop", "net.peer.name": "LOCALHOST", "net.peer.port": 5432}, True),
        ({"db.namespace": "shop|north", "server.address": "localhost"}, False),
        ({"db.namespace": "shop", "server.address": "localhost", "server.port": 5433}, False),
        ({"db.namespace": "shop"}, False),
    ],
)
def test_a_span_finds_the_database_by_its_address(store, attributes, linked):
    delete(store, PG)
    span = OtlpSpan(READER, "1" * 16, attributes={"db.system": "postgresql", "db.statement": "SELECT 1", **attributes})
    data = span_drafts(span)[0]["data"]
    assert is_blamed(store, {name: data[name] for name in PG if name in data}, "other") == linked


def test_tests_with_their_own_databases_in_memory_do_not_change_each_others_rows(store, library, project):
    source = """
import sqlite3, pytest

@pytest.mark.parametrize("deletes", [True, False])
def test_item(deletes):
    db = sqlite3.connect(":memory:")
    db.execute("CREATE TABLE items (id INTEGER PRIMARY KEY)")
    if deletes:
        db.execute("INSERT INTO items VALUES (7)"), db.execute("DELETE FROM items WHERE id = 7"), db.commit()
    else:
        assert db.execute("SELECT * FROM items WHERE id = 7").fetchall()
"""
    (project / "test_items.py").write_text(source, encoding="utf-8")
    crumbs("run", "--", sys.executable, "-m", "pytest", "-p", "no:cacheprovider", status=1)
    (failed,) = [test["cid"] for test in stored(store, "test") if test["status"] == "error"]
    assert len(stored(store, "db.row")) == 2
    assert "deleted" not in library.summary(failed).text
