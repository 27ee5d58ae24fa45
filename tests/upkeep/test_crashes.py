"""One of each of the benchmark's kills."""

from benchmarks.crashes.team import VICTIMS, free_ports, run
from benchmarks.crashes.trial import Outcome
from tests.support.processes import needs_proc
from tests.support.team import shared_team


@needs_proc
def test_nothing_that_a_server_acknowledged_is_lost():
    shared_team()  # it skips the test where PostgreSQL is missing
    result = run(len(VICTIMS), 1, free_ports()[:2], senders=1)
    assert result.kills.keys() == set(VICTIMS) and result.acknowledged
    assert result.outcome == Outcome([], [], [], [])
