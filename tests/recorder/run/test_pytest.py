"""pytest under `crumbs run`: a bundle for each test."""

import sys
from pathlib import Path

import pytest

from tests.support.processes import crumbs
from tests.support.stores import stored

SUITE = """
import logging, sqlite3, pytest

@pytest.fixture
def broken():
    raise OSError("no fixture")

def test_total():
    logging.getLogger("shop").warning("adding up")
    (total,) = sqlite3.connect(":memory:").execute("SELECT 40 + 1").fetchone()
    assert total == 42

@pytest.mark.parametrize("number", [1, 2])
def test_passes(number): pass

def test_setup(broken): pass

@pytest.mark.skip(reason="not today")
def test_skipped(): pass

@pytest.mark.xfail
def test_known(): assert False
"""


@pytest.mark.parametrize("options", [[], ["-n", "2"]], ids=["plain", "xdist"])
def test_each_test_has_a_bundle_and_a_failures_report_gives_its_id(store, options):
    Path("test_shop.py").write_text(SUITE, encoding="utf-8")
    result = crumbs("run", "--", sys.executable, "-m", "pytest", "-W", "error", *options, status=1)
    assert "1 failed, 2 passed, 1 skipped, 1 xfailed, 1 error" in result.stdout
    assert "internal error" not in result.stdout + result.stderr
    tests = {event["name"].removeprefix("test_shop.py::test_"): event for event in stored(store, "test")}
    assert {name: (test["status"], test["data"]["outcome"]) for name, test in tests.items()} == {
        "total": ("error", "failed"),
        "passes[1]": ("ok", "passed"),
        "passes[2]": ("ok", "passed"),
        "setup": ("error", "error"),
        "skipped": ("ok", "skipped"),
        "known": ("ok", "skipped"),
    }
    assert len({test["cid"] for test in tests.values()}) == 6
    failed = tests["total"]
    assert [event["kind"] for event in stored(store, cid=failed["cid"])] == ["test", "log", "db.query", "exception"]
    assert f"crumbs summary {failed['cid'][:8]}" in result.stdout
    assert failed["cid"][:8] in result.stderr
    assert "assert 41 == 42" in crumbs("summary", failed["cid"][:8]).stdout
