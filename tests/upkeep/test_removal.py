"""`crumbs forget` and `crumbs prune` on PostgreSQL, and the servers' own pruning."""

import json
import threading
import time
from contextlib import closing, suppress

import pytest

from crumbs_core.model.excerpts import seal_excerpt
from crumbs_core.storage.archive import ManifestEntry
from crumbs_core.storage.limits import RetentionLimits
from crumbs_core.storage.maintenance.interface import Receipt
from crumbs_core.storage.maintenance.opening import maintenance_of
from crumbs_core.storage.maintenance.postgres import ledger, pruning
from crumbs_core.storage.maintenance.postgres.upkeep import prune_projects
from crumbs_core.storage.opening import open_store
from crumbs_core.storage.postgres.encoding import Damaged, decompress
from crumbs_mcp._admin.audit.verify import verify
from tests.support.stores import T0, attached, event, write
from tests.support.team import Team, empty_database, shared_team
from tests.upkeep.test_push import contents
from tests.upkeep.test_verify import sql

EMAIL = "ann@example.org"


def request(status="ok", route="/cart", **data):
    data = {"method": "GET", "route": route, "status_code": 200 if status == "ok" else 500, **data}
    return event("http.server", f"GET {route}", data, status=status, duration_ms=5)


def dump(database):
    """Every value of every table, unpacked, and the planner's samples of them."""
    tables = database.rows("SELECT tablename::text FROM pg_tables WHERE schemaname = 'crumbs'")
    found = {}
    with database.connection() as connection:
        for (table,) in tables:
            values = [value for row in connection.execute(f"SELECT * FROM crumbs.{table}") for value in row]
            for value in list(values):
                with suppress(Damaged, TypeError):
                    values.append(decompress(value))
            found[table] = repr(values)
        found["statistics"] = repr(
            connection.execute("SELECT s::text FROM pg_stats s WHERE schemaname = 'crumbs'").fetchall()
        )
    return found


def keep_receipt(store, subject, excerpt, message, commits=None):
    record = {"cid": excerpt, "seq": 1, "id": "e", "ts": "2026-01-01T00:00:00Z", "kind": "log", "name": message}
    lines, head = seal_excerpt([record | {"data": {}}])
    item = ManifestEntry(id=subject, role="subject", events=1, head="", excerpts={excerpt: head}, commits=commits or {})
    maintenance_of(store).keep_receipts([Receipt(item, {excerpt: b"".join(lines)})])


def test_forget_leaves_nothing_of_a_value_in_any_table(cli):
    own, value = Team(empty_database()), "zebra4417"
    store = own.project("shop").store
    write(store, "in-route", request("error", f"/{value}", error=value), service=value)
    write(store, "in-log", event("log", "app", {"message": f"hello {value}"}, session=value, phase="start"))
    write(store, "in-attachment", request(), attached({"who": value}))
    for cid in ("in-suspects", "kept"):
        write(store, cid, request())
    keep_receipt(store, "in-suspects", "harmless", "nothing", {"suspects": [value]})
    keep_receipt(store, "kept", "in-excerpt", value)
    sql(store, "ANALYZE")
    holding = {table for table, text in dump(own.database).items() if value in text}
    assert holding >= {"bundles", "chunks", "attachments", "excerpts", "receipts", "statistics"}
    assert "Would forget 5 bundles" in cli("forget", "--value", value, "--dry-run", "--database", own.url)
    printed = cli("forget", "--value", value, "--database", own.url)
    assert "Forgot 5 bundles" in printed and "vacuum" in printed and "backups" in printed
    left = dump(own.database)
    assert not [table for table, text in left.items() if value in text or value.encode().hex() in text]
    assert "harmless" not in left["excerpts"] and contents(store).keys() == {"kept"}
    for table in ("chunks", "keys", "entries", "starts", "attachments"):
        assert not sql(store, f"SELECT 1 FROM crumbs.{table} WHERE bundle NOT IN (SELECT number FROM crumbs.bundles)")
    assert verify(store).ok and "5 forgotten" in verify(store).text


def test_masks_are_found_under_the_known_keys_and_the_rest_is_admitted(team, operate, monkeypatch):
    other = shared_team().project().store
    for store, cid, key in ((team.store, "own", ""), (team.store, "shared", "k1"), (other, "own", "k1")):
        monkeypatch.setenv("CRUMBS_KEY", key)
        write(store, cid, event("log", "app", {"message": f"mail to {EMAIL}"}))
    monkeypatch.delenv("CRUMBS_KEY")
    printed = operate("forget", "--value", EMAIL, "--dry-run")
    assert "Would forget 1 bundle" in printed and "CRUMBS_KEY is not set" in printed
    monkeypatch.setenv("CRUMBS_KEY", "k1")
    assert "Forgot 2 bundles" in operate("forget", "--value", EMAIL)
    assert not contents(team.store) and contents(other).keys() == {"own"}


def test_a_senders_retry_does_not_bring_a_forgotten_bundle_back(team, tokens, operate):
    for cid in ("run-1", "run-10", "run-2"):
        write(open_store(), cid, request(), attached({"a": 1}))
    assert "ambiguous" in operate("forget", "run-", status=2)
    for _ in range(2):  # the second time, the id must not pass for the start of another
        assert operate("forget", "run-1").startswith("run-1\n")
    write(open_store(), "run-1", request(), attached({"a": 1}), event("log", "later"))
    keep_receipt(team.store, "run-2", "run-1", "an excerpt")
    with closing(team.store.reader()) as reader:
        assert not reader.load(["run-1"])
    assert contents(team.store).keys() == {"run-10", "run-2"} and verify(team.store).ok


@pytest.fixture
def runs(team, monkeypatch):
    """Twelve old passing runs, of which the oldest is tagged, and an old failure."""
    monkeypatch.setattr(pruning, "_PAGE", 4)
    write(team.store, "failed", request("error"), at=T0 - 100)
    for number in range(12):
        write(team.store, f"ok-{number:02}", request(), at=T0 + number // 2)
    write(team.store, "ok-00", event("note", "tag", {"tag": "keep"}, id="tag"))
    return team.store


def test_prune_keeps_what_a_folder_keeps(runs, operate, project):
    (project / "crumbs.toml").write_text('[retention]\nmax_size = "1kB"\n', encoding="utf-8")
    printed = operate("prune")
    assert "Nothing to prune" in printed and "servers prune nothing" in printed
    assert "Would prune 6 bundles" in operate("prune", "--max-size", "1kB", "--dry-run")
    assert "Spared: 5 as peers, 1 tagged" in operate("prune", "--max-size", "1kB")
    assert contents(runs).keys() == {"failed", "ok-00", "ok-07", "ok-08", "ok-09", "ok-10", "ok-11"}
    operate("prune", "--older-than", "1d", "--include", "peers")
    write(runs, "ok-01", request())
    assert contents(runs).keys() == {"ok-00", "ok-01"} and verify(runs).ok


def test_a_bundle_that_is_tagged_meanwhile_stays(runs, monkeypatch):
    plan = pruning.plan

    def plan_then_tag(*arguments):
        planned = plan(*arguments)
        write(runs, "ok-01", event("note", "tag", {"tag": "late"}, id="tag"))
        return planned

    monkeypatch.setattr(pruning, "plan", plan_then_tag)
    pruned = maintenance_of(runs).prune(RetentionLimits(None, 60))
    assert len(pruned.bundles) == 6 and "ok-01" in contents(runs)


def test_one_server_applies_the_saved_limits(cli, monkeypatch):
    own = Team(empty_database())
    store, unlimited = own.project("shop").store, own.project("other").store
    prune = ["prune", "--database", own.url, "--project", "shop"]
    assert "as with --older-than 30d --include peers" in cli(*prune, "--older-than=30d", "--include=peers", "--save")
    for one in (store, unlimited):
        write(one, "old", request(), at=time.time() - 31 * 86_400)
        write(one, "new", request(), at=time.time())
    plan, plans = pruning.plan, []

    def plan_beside_another_server(*arguments):
        plans.append(arguments)
        prune_projects(own.database, threading.Event())
        return plan(*arguments)

    monkeypatch.setattr(pruning, "plan", plan_beside_another_server)
    prune_projects(own.database, threading.Event())
    assert len(plans) == 1 and contents(store).keys() == {"new"} and len(contents(unlimited)) == 2
    assert "servers prune nothing" in cli(*prune, "--older-than", "none", "--save")


def test_a_retired_ledger_still_vouches_for_every_bundle(runs, operate):
    operate("forget", "ok-11")
    old_head = verify(runs).head
    operate("prune", "--older-than", "1d", "--include", "peers")
    verify(runs)
    write(runs, "new", request())
    ledger.retire_segments(runs.database, runs.number, 1)
    verdict = verify(runs)
    assert verdict.ok and "retired" in verdict.text and "1 forgotten" in verdict.text
    assert "older than the ledger" in verify(runs, old_head).text
    with closing(runs.reader()) as reader:
        assert reader.removed() == {"ok-11"}
    sql(runs, "DELETE FROM crumbs.bundles WHERE project = %(project)s AND id = 'ok-00'")
    assert json.loads(operate("verify", "--json", status=1))["faults"][0]["problem"].startswith("deleted")
