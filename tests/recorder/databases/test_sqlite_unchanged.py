"""The same programs with and without the recorder.

$TEST_PYTHONS lists further interpreters, as $PATH does. $TEST_SEEDS, such as `1 500`, widens the random tests.
"""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import crumbs_recorder
from tests.support.databases import images, queries
from tests.support.stores import stored

PYTHONS = [sys.executable, *filter(None, os.environ.get("TEST_PYTHONS", "").split(os.pathsep))]
SEEDS = os.environ.get("TEST_SEEDS", "1 25").split()


@pytest.fixture(autouse=True)
def lend_the_recorder(store, monkeypatch):
    monkeypatch.setenv("CRUMBS_PYTHON", sys.executable)
    monkeypatch.setenv("CRUMBS_DEBUG", "1")
    monkeypatch.setenv("PYTHONPATH", str(Path(crumbs_recorder.__file__).parents[1]))


def output(interpreter, program, *arguments):
    command = [interpreter, Path(__file__).with_name(program), *arguments]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.splitlines()


def assert_same(*command):
    bare, watched = output(*command), output(*command, "record")
    for place, (line, other) in enumerate(zip(bare, watched, strict=False)):
        assert other == line, "\n".join(bare[max(0, place - 12) : place])
    assert len(watched) == len(bare)


@pytest.mark.parametrize("interpreter", PYTHONS)
def test_the_application_sees_no_difference(store, interpreter):
    assert_same(interpreter, "sqlite_program.py")
    assert len(images(store)) > 100


@pytest.mark.parametrize("interpreter", PYTHONS)
def test_random_statements_give_the_same_results_errors_locks_and_database(store, interpreter):
    assert_same(interpreter, "sqlite_random.py", "behaviour", *SEEDS)
    assert len(images(store)) > 100


def test_the_images_of_random_writes_are_right_and_complete_or_say_why_not(store):
    steps = [json.loads(line) for line in output(sys.executable, "sqlite_random.py", "states", *SEEDS, "record")]
    writes = [q for q in queries(store, "INSERT", "UPDATE", "DELETE", "REPLACE") if "WITH s(i)" not in q["statement"]]
    rows = {}
    for row in stored(store, "db.row"):
        rows.setdefault(row["parent"], []).append(row["data"])
    complete = 0
    for (description, *truth), write in zip(steps, writes, strict=True):
        sides = [
            Counter(json.dumps([row["table"], row[side]]) for row in rows.get(write["id"], []) if row[side])
            for side in ("before", "after")
        ]
        removed, added = sides[0] - sides[1], sides[1] - sides[0]
        if "no_images" in write:
            assert removed <= Counter(truth[0]), description
            assert added <= Counter(truth[1]), description
        else:
            assert [removed, added] == [*map(Counter, truth)], description
            complete += bool(removed or added)
    assert complete > 0.8 * sum(bool(removed or added) for _, removed, added in steps)
