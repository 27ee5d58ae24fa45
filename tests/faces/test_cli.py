import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.processes import crumbs
from tests.support.stores import event, write

ROOT = Path(__file__).parents[2]


def rows(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_json_output(store, library):
    write(
        store,
        "b",
        event("span", "job", status="error"),
        event("exception", "KeyError", {"message": "注文"}, parent="s1"),
    )
    [row] = rows(crumbs("list", "--all", "--json"))
    assert (row["id"], row["status"], row["title"], row["events"]) == ("b", "failed", "job: KeyError: 注文", 2)
    [summary] = rows(crumbs("summary", "--json"))
    assert summary["text"] == library.summary().text and summary["tokens"] > 0
    assert [(f["title"], f["service"], f["events"]) for f in summary["findings"]] == [
        ("«KeyError: 注文»", "shop", [2, 1])
    ]
    assert crumbs("events", "b", "--all", "--json").stdout == Path(store.bundle_path("b")).read_text()
    assert [(match["id"], match["seq"]) for match in rows(crumbs("search", "注文", "--json"))] == [("b", 2)]


def test_exit_statuses_and_dir_in_either_place(store, tmp_path):
    write(store, "b", event("log", "x"))
    assert "No event" in crumbs("search", "nothing", status=1).stdout
    assert crumbs("summary", "nope", status=2).stderr.count("\n") == 1
    for arguments in (["--dir", tmp_path / "x", "list"], ["list", "--dir", tmp_path / "x"]):
        assert str(tmp_path / "x") in crumbs(*arguments).stdout


def test_the_demo_says_when_the_store_cannot_be_written(project):
    (project / "file").touch()
    assert "Cannot write to the store" in crumbs("demo", "--dir", "file/store", status=2).stderr


READING = "summary, list, events, search x, replay, why b 1, at b e1, compare b c, drift, verify, share --list, --help"


@pytest.mark.parametrize("command", READING.split(", "))
def test_reading_loads_neither_presidio_nor_the_mcp_sdk(store, command):
    for cid in "bc":
        write(store, cid, event("log", "x"))
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "crumbs_mcp", *command.split()], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0 and "click" in loaded
    assert not loaded & {"mcp", "presidio_analyzer"}


def test_the_api_example_runs_and_its_failure_is_summarised():
    subprocess.run([sys.executable, ROOT / "examples" / "support_bot.py"], check=True, capture_output=True)
    assert "parcels = 0" in crumbs("summary").stdout
