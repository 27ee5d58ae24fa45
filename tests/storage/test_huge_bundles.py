"""What keeps memory bounded for a bundle of millions of events, with the limits made small."""

from crumbs_core.storage.files import id_set
from tests.support.processes import crumbs
from tests.support.stores import event, write


def test_a_repeat_is_stored_once_also_when_its_id_has_left_memory(store, monkeypatch):
    monkeypatch.setattr(id_set, "IN_MEMORY", 7)
    drafts = [event("span", "x", id=f"n{n % 30}", **({"phase": "start"} if n < 30 else {})) for n in range(90)]
    assert write(store, "b", *drafts) == {"b": 60}
    assert write(store, "b", *drafts, event("log", "x")) == {"b": 1}
    crumbs("verify")
