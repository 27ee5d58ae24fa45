"""A few of each of the benchmark's faults."""

import random
import sqlite3
from contextlib import closing

import pytest

from benchmarks.crashes.scenarios import SCENARIOS
from benchmarks.crashes.trial import Outcome, Trial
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
