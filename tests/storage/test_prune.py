"""What goes first, what stays, and that the limit keeps itself."""

import errno
import json
import time
from pathlib import Path

import psutil
import pytest

from crumbs_core.storage.files import ledger, pruning
from crumbs_core.storage.files.pruning import plan, prune
from crumbs_core.storage.files.retirement import retire_segments
from crumbs_core.storage.files.usage import DiskUsage
from crumbs_core.storage.limits import RetentionLimits
from crumbs_core.storage.maintenance.opening import maintenance_of
from crumbs_core.storage.maintenance.shares import create_share
from crumbs_ingest.importers.driver import Importer
from crumbs_ingest.pipeline.pipeline import Pipeline
from crumbs_mcp._admin.audit.verify import verify
from tests.support.processes import crumbs, recorded, wait_for
from tests.support.stores import T0, event, write

EVERYTHING = RetentionLimits(0, None)


def requests(store, prefix, number, route="/pay", at=T0, status="ok"):
    request = event("http.server", f"GET {route}", {"route": route, "note": "x " * 8000}, status=status, id="s1")
    Pipeline(store).write(request | {"cid": f"{prefix}-{n:03}", "ts": at + n} for n in range(number))


def ids(store, prefix=""):
    return [cid for cid, _ in store.walk(prefix)]


def test_old_passing_runs_go_first_and_peers_stay(store, library):
    requests(store, "bad", 20, status="error", at=T0 - 900)
    requests(store, "rare", 4, "/rare", at=T0 - 500)
    requests(store, "ok", 100)
    library.search("pay")
    limit = DiskUsage.of(store).total * 6 // 10
    prune(store, RetentionLimits(limit, None))
    assert limit * 0.5 < DiskUsage.of(store).total <= limit
    assert (len(ids(store, "bad")), len(ids(store, "rare"))) == (20, 4)
    assert ids(store, "ok")[-1] == "ok-099" and "ok-000" not in ids(store)

    assert prune(store, EVERYTHING).over_limit
    assert ids(store) == ["bad-019", *(f"ok-{n:03}" for n in range(95, 100)), *(f"rare-{n:03}" for n in range(4))]
    assert {match.id for match in library.search("pay", limit=200)} == {*ids(store)} - {*ids(store, "rare")}
    assert verify(store).ok and not verify(store).notes


def test_repeats_of_a_failure_go_before_an_older_one(store):
    requests(store, "once", 1, "/rare", at=T0 - 500, status="error")
    requests(store, "often", 40, status="error")
    prune(store, RetentionLimits(DiskUsage.of(store).bundles // 2, None))
    assert "once-000" in ids(store) and "often-000" not in ids(store)


def test_what_is_spared_and_how_to_include_it(store):
    requests(store, "run", 8)
    write(store, "run-000", event("note", "tag", {"tag": "keep"}, id="tag"))
    for cid, seconds in (("run-001", 600), ("run-002", -1)):
        create_share(store, b"page", [cid], [cid], None, seconds)
    write(store, "agent", event("message", "user", {"text": "Hello"}))
    Path("build.log").write_text("error: no such file\n")
    (imported,) = next(Importer(store).run(["build.log"])).bundles

    pruned = prune(store, RetentionLimits(None, 0))
    assert [bundle.id for bundle in pruned.bundles] == ["run-002"] and len(list(store.shares.rglob("*.html"))) == 1
    assert pruned.spared == {"tagged": 1, "shared": 1, "imported": 1, "agents": 1, "peers": 5}
    prune(store, RetentionLimits(None, 0, frozenset({"imported", "agents", "peers"})))
    assert ids(store) == ["run-000", "run-001"]
    assert next(Importer(store).run(["build.log"])).removed == {imported}


def test_the_command_by_age_with_a_dry_run(store):
    requests(store, "old", 3, at=time.time() - 40 * 86_400)
    requests(store, "new", 7, at=time.time() - 86_400)
    rows = crumbs("prune", "--older-than", "30d", "--dry-run", "--json").stdout.splitlines()
    assert [json.loads(row)["id"] for row in rows] == ids(store, "old") != []
    assert "Pruned 3 bundles (3 ok)" in crumbs("prune", "--older-than", "30d").stdout
    assert ids(store) == ids(store, "new")
    assert "the limit is 5.0 GB" in crumbs("prune").stdout
    assert "takes a size" in crumbs("prune", "--max-size", "lots", status=2).stderr


def test_a_bundle_that_is_tagged_meanwhile_stays(store, monkeypatch):
    requests(store, "run", 7)

    def plan_then_tag(*arguments):
        planned = plan(*arguments)
        write(store, "run-000", event("note", "tag", {"tag": "keep"}, id="tag"))
        return planned

    monkeypatch.setattr(pruning, "plan", plan_then_tag)
    assert [bundle.id for bundle in prune(store, EVERYTHING).bundles] == ["run-001"]


def test_pruning_frees_a_full_disk(store, monkeypatch):
    requests(store, "run", 7)
    append = ledger.Ledger.append

    def append_if_there_is_room(self, changes):
        if len(ids(store)) == 7:
            raise OSError(errno.ENOSPC, "No space left on device")
        append(self, changes)

    monkeypatch.setattr(ledger.Ledger, "append", append_if_there_is_room)
    assert len(prune(store, EVERYTHING).bundles) == 2 and verify(store).ok


def test_the_limit_keeps_itself_and_a_new_failure_is_recorded(store, library):
    """Bundles may always take half of the limit, so the other half must have room for the ledger and the index."""
    Path("crumbs.toml").write_text('[retention]\nmax_size = "1500kB"\n')
    recorded("""
        for number in range(600):
            with crumbs.bundle("job"):
                crumbs.log("log", "step", {"number": number})
            if number % 100 == 0:
                crumbs.flush(60)
        try:
            with crumbs.bundle("job"):
                1 / 0
        except ZeroDivisionError:
            assert crumbs.flush(60)
    """)
    wait_for(lambda: DiskUsage.of(store).total <= 1_500_000, seconds=180)
    assert "ZeroDivisionError" in library.summary().text and len(ids(store)) > 50
    assert verify(store).ok


def test_a_pruner_that_gets_no_time_is_replaced(store):
    Path("crumbs.toml").write_text('[retention]\nmax_size = "1MB"\n')
    pipeline, pruners = Pipeline(store), []
    for number in range(100):
        request = event("http.server", "GET /pay", {"note": "x " * 8000}, status="ok", id="s1")
        pipeline.write([request | {"cid": f"ok-{number:03}", "ts": T0 + number}])
        if not pruners:
            pruners = [one for one in psutil.Process().children() if str(store.path) in one.cmdline()]
            for pruner in pruners:
                pruner.suspend()
    assert pruners and not pruners[0].is_running()
    wait_for(lambda: DiskUsage.of(store).total <= 1_000_000, seconds=180)
    assert verify(store).ok


def test_a_wrong_setting_removes_nothing_and_stops_no_recording(store):
    Path("crumbs.toml").write_text('[retention]\nmax_size = "1 kilo"\n')
    requests(store, "run", 7)
    assert "`max_size` takes a size" in crumbs("prune", status=2).stderr and len(ids(store)) == 7


@pytest.fixture
def long_ledger(store, monkeypatch):
    """Many segments, of which the oldest are about bundles that are mostly gone."""
    monkeypatch.setattr(ledger, "SEGMENT_BYTES", 2000)
    write(store, "kept", event("note", "tag", {"tag": "keep"}))
    write(store, "forgotten", event("log", "x"))
    maintenance_of(store).erase(["forgotten"])
    for batch in range(8):
        requests(store, f"run{batch}", 10, at=T0 + batch * 100)
        prune(store, RetentionLimits(None, 0))
    return ledger.Ledger(store)


def test_old_segments_are_retired_and_the_rest_still_vouches(store, library, long_ledger):
    head = verify(store).head
    retire_segments(store, 4000)
    assert long_ledger.segments()[0] > 1 and len(long_ledger.segments()) <= 3
    assert verify(store, head).ok and "forgotten" in long_ledger.tombstones() and len(library.list()) == 6
    Path(store.find("kept")).unlink()
    assert [fault["bundle"] for fault in verify(store).faults] == ["kept"]


def test_only_a_record_explains_a_missing_segment(store, long_ledger):
    long_ledger.segment_path(1).unlink()
    retire_segments(store, 4000)
    assert long_ledger.segments()[0] == 2 and "deleted" in verify(store).faults[0]["problem"]
