"""The catalog is the same, however the bundles were divided into readings."""

from contextlib import closing
from pathlib import Path

import pytest

from crumbs_core.storage.files import follower, line_files
from crumbs_core.storage.files.index_files import discard_indexes
from crumbs_core.storage.interface import Filter, KeyQuery
from tests.support.stores import T0, event, write


def answers(store):
    with closing(store.reader()) as reader:
        entries = reader.entries(Filter())
        [runs] = reader.lookup([KeyQuery("operation|shop|GET /pay")])
        return entries, runs, reader.entries(Filter(route="/pay")), reader.problems()


def add_request(store, number, steps):
    logs = [event("log", "app", {"message": f"step {step}"}, parent="s1") for step in range(steps)]
    request = event("http.server", "GET /pay", status="ok" if number % 3 else "error", service="shop")
    write(store, f"run{number}", request, *logs, at=T0 + number)


@pytest.mark.parametrize(("bundles", "size"), [(1, 1), (4, 700), (250, 2000)])
def test_small_readings_give_what_one_large_one_does(store, monkeypatch, bundles, size):
    for number in range(9):
        add_request(store, number, steps=12 if number % 4 == 1 else 1)
    with open(store.find("run1"), "ab") as file:
        file.write(b'\n{"v":1,"cid":"run1","se')
    damaged = Path(store.find("run5"))
    damaged.write_bytes(damaged.read_bytes().replace(b'"step 7"', b'"step 7'))
    whole = answers(store)
    assert [len(part) for part in whole] == [9, 9, 9, 1]
    assert {entry.id: entry.overview.missing for entry in whole[0] if entry.overview.missing} == {"run5": 1}

    discard_indexes(store)
    monkeypatch.setattr(follower, "_BUNDLES_AT_ONCE", bundles)
    monkeypatch.setattr(line_files, "_BYTES_AT_ONCE", size)
    assert answers(store) == whole


def test_new_grown_and_deleted_bundles_are_read_together(store):
    for number in range(4):
        add_request(store, number, steps=1)
    answers(store)
    Path(store.find("run0")).unlink()
    write(store, "run2", event("exception", "KeyError", id="late"), at=T0 + 2)
    for number in range(4, 60):
        add_request(store, number, steps=0)
    followed = answers(store)
    assert len(followed[0]) == len(followed[1]) == 59
    discard_indexes(store)
    assert answers(store) == followed
