"""A few of each of the benchmark's faults."""

import random
import sqlite3
from contextlib import closing

import pytest

from benchmarks.crashes.scenarios import SCENARIOS
from benchmarks.crashes.trial import Outcome, Trial
from tests.support.processes import crumbs
from tests.support.stores import event, write

TIMES = {"writers": 10, "applications": 2, "helpers": 3, "server": 2, "imports": 1, "full_disk": 30, "index": 6}


@pytest.mark.parametrize("name", SCENARIOS)
def test_nothing_acknowledged_is_lost(project, name):
    trial = Trial(project, random.Random(1))
    SCENARIOS[name][0](trial, TIMES.get(name, 2))
    assert trial.faults and trial.acknowledged
    assert trial.outcome() == Outcome([], [], [], [])


@pytest.mark.parametrize("damage", ["UPDATE bundles SET overview = x'00ff'", "UPDATE position SET segment = NULL"])
def test_damage_inside_a_row_of_the_index_is_mended(store, library, damage):
    write(store, "aa11", event("log", "x"))
    listed = library.list().text
    with closing(sqlite3.connect(next(store.index.glob("catalog*.db")), isolation_level=None)) as database:
        database.execute(damage)
    assert library.list().text == listed


@pytest.mark.parametrize("filler", [b"", b"\0"])
@pytest.mark.parametrize(("file", "verdict"), [("bundles/bb/bb.jsonl", 1), ("ledger/000001.jsonl", 0)])
def test_recording_goes_on_after_a_power_cut_took_the_end_of_a_file(store, library, file, verdict, filler):
    for cid in ("aa", "bb"):
        write(store, cid, *[event("log", "before")] * 3)
    assert len(library.list().bundles) == 2
    (store.path / file).write_bytes((store.path / file).read_bytes()[:-300] + filler * 300)
    write(store, "bb", event("log", "after", id="after"))
    assert len(library.list().bundles) == 2 and library.search("after").matches
    crumbs("verify", status=verdict)


def test_an_empty_key_is_named(store):
    store.create()
    (store.path / "key").write_bytes(b"")
    assert "key is empty" in crumbs("demo", status=2).stderr
