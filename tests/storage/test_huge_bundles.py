"""What keeps memory bounded for a bundle of millions of events, with the limits made small."""

import pytest

from crumbs_core.model import huge_bundles
from crumbs_core.storage.files import id_set
from tests.support.processes import crumbs
from tests.support.stores import event, write


def test_a_repeat_is_stored_once_also_when_its_id_has_left_memory(store, monkeypatch):
    monkeypatch.setattr(id_set, "IN_MEMORY", 7)
    drafts = [event("span", "x", id=f"n{n % 30}", **({"phase": "start"} if n < 30 else {})) for n in range(90)]
    assert write(store, "b", *drafts) == {"b": 60}
    assert write(store, "b", *drafts, event("log", "x")) == {"b": 1}
    crumbs("verify")


@pytest.fixture
def huge(store, monkeypatch):
    monkeypatch.setattr(huge_bundles, "MAX_BYTES", 1000)
    for name, value in {"FIRST": 5, "CHOSEN": 450, "LAST": 5}.items():
        monkeypatch.setattr(huge_bundles, name, value)
    drafts = [event("log", "app", {"message": f"step {n}"}) for n in range(1, 2001)]
    drafts[999] = event("exception", "KeyError", {"message": "in the middle"})
    write(store, "b", *drafts)


def test_a_summary_of_an_excerpt_says_so_and_has_the_failure(huge, library):
    text = library.summary("b").text
    assert "KeyError: in the middle" in text and "Excerpt: 11 of 2000 events" in text


def test_every_event_can_be_reached(huge, library):
    assert [one["seq"] for one in library.events("b", around=1500, limit=3)] == [1499, 1500, 1501]
    assert [one["seq"] for one in library.events("b", query='"step 1700"')] == [1700]
    seqs, cursor = [], "e1"
    while cursor:
        page = library.events("b", cursor=cursor, limit=200, max_tokens=15_000)
        seqs, cursor = seqs + [one["seq"] for one in page], page.cursor
    assert seqs == list(range(1, 2001))
