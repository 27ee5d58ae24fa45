"""A few of each of the benchmark's faults."""

import random

import pytest

from benchmarks.crashes.scenarios import SCENARIOS
from benchmarks.crashes.trial import Outcome, Trial

TIMES = {"writers": 10, "applications": 2, "helpers": 3, "server": 2, "imports": 1, "full_disk": 30, "index": 6}


@pytest.mark.parametrize("name", SCENARIOS)
def test_nothing_acknowledged_is_lost(project, name):
    trial = Trial(project, random.Random(1))
    SCENARIOS[name][0](trial, TIMES.get(name, 2))
    assert trial.faults and trial.acknowledged
    assert trial.outcome() == Outcome([], [], [], [])
