"""A failed job's evidence goes into one file, and the ids that the job printed work on another machine."""

import json
import re
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.processes import crumbs
from tests.support.stores import event, write

PRICES = "def total(price, count):\n    return price + count\n\n\ndef tax(price):\n    return price / 5\n"
SUITE = """
import pytest
from prices import tax, total

@pytest.mark.parametrize("count", [3, 4, 5])
def test_total(count): assert total(10, count) == 10 * count

def test_missing(): tax(None)

def test_tax(): assert tax(10) == 2
"""


def test_one_step_keeps_every_failure_of_a_job(tmp_path):
    Path("prices.py").write_text(PRICES)
    Path("test_prices.py").write_text(SUITE)
    log = crumbs("run", "--", sys.executable, "-m", "pytest", status=1)
    printed = set(re.findall(r"crumbs summary (\w+)", log.stdout + log.stderr))
    written = crumbs("export", "--status", "failed", "-o", "crumbs.zip", "-o", "crumbs.md", "--json").stdout
    assert [json.loads(line)["file"] for line in written.splitlines()] == ["crumbs.zip", "crumbs.md"]

    page = Path("crumbs.md").read_text()
    assert page.startswith("Crumbs recorded 5 runs, of which 5 failed.") and len(printed) == 5
    rows = page.split("```")[1].splitlines()[1:]
    assert {row.split()[0] for row in rows} == printed and page.count("Crumbs bundle") == 5
    assert "TypeError" in "".join(rows[:2]) and "AssertionError" in "".join(rows[:2])

    laptop = tmp_path / "laptop"
    laptop.mkdir()
    with zipfile.ZipFile(laptop / "artifact.zip", "w") as artifact:  # as a CI service offers it for download
        artifact.write("crumbs.zip")
        artifact.write("crumbs.md")
    failed = next(row.split()[0] for row in rows if "test_missing" in row)
    assert "first run `crumbs import`" in crumbs("summary", failed, cwd=laptop, status=2).stderr
    expected = crumbs("--dir", "crumbs.zip", "summary", failed).stdout
    assert (
        "prices.py:6" in expected and crumbs("--dir", "artifact.zip", "summary", failed, cwd=laptop).stdout == expected
    )
    crumbs("import", "artifact.zip", cwd=laptop)
    assert crumbs("summary", failed, cwd=laptop).stdout == expected
    assert {
        json.loads(row)["id"][:8] for row in crumbs("list", "--all", "--json", cwd=laptop).stdout.splitlines()
    } == printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--status", "failed"], "Change or leave out status"),
        (["--findings"], "No run with a finding"),
        (["--route", "/pay"], "Recorded routes: none"),
        (["aa11", "--status", "ok"], "either a bundle's id or filters"),
    ],
)
def test_filters_that_choose_nothing_write_nothing(store, arguments, message):
    write(store, "aa11", event("span", "job", status="ok"))
    assert message in crumbs("export", *arguments, "-o", "out.zip", status=2).stderr
    assert not Path("out.zip").exists()
