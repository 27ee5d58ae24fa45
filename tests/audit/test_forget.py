import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from crumbs_core.storage.files.ledger import Ledger
from crumbs_core.storage.files.removal import remove_bundles
from crumbs_core.storage.interface import Filter
from crumbs_core.storage.maintenance.opening import maintenance_of
from crumbs_ingest.pipeline.pipeline import Pipeline
from crumbs_mcp._admin.audit.forget import choose
from crumbs_mcp._admin.audit.verify import verify
from tests.support.processes import crumbs
from tests.support.stores import event, everything_on_disk, write


def said(text):
    return event("message", "user", {"text": text})


def holders(store, value):
    return [bundle.id for bundle in choose(store, [], [value])]


def test_a_bundle_leaves_the_files_and_an_index_that_is_open(store, library):
    write(store, "aa11", said("my quokkazebra order"))
    write(store, "bb22", said("another order"))
    (store.bundles / "copies").mkdir()
    shutil.copy(store.bundle_path("aa11"), store.bundles / "copies")
    with closing(store.reader()) as reader:
        assert reader.search("quokkazebra", Filter())
        assert "Forgot 1 bundle" in crumbs("forget", "aa").stdout
        assert len(library.search("order")) == 1
    assert b"quokkazebra" not in everything_on_disk(store)
    assert [row.id for row in library.list()] == ["bb22"]
    assert Ledger(store).tombstones() == {"aa11"}
    assert "Intact: 1 bundle, 1 forgotten" in verify(store).text


@pytest.mark.parametrize(
    ("value", "data", "other"),
    [
        ("Ann@Example.org", {"text": "write to ann@example.org."}, {"text": "write to jo.ann@example.org"}),
        ("ann@example.org", {"url": "/find?q=ann%40example.org"}, {"phone": "unlisted"}),
        ("+1 415 555 0134", {"phone": "(415) 555-0134"}, {"phone": "(415) 555-0135"}),
        ("ann lee", {"full_name": "Ann Lee"}, {"full_name": "Ann Leeds"}),
        ("Ann Lee", {"text": "is ANN\nLEE there?"}, {"text": "Joann Lee, Ann Lee-Smith"}),
        ("4111-1111-1111-1111", {"card_number": "4111111111111111"}, {"text": "4111"}),
        ("cust-12", {"path": "/customers/cust-12/orders"}, {"path": "/customers/cust-123"}),
        ("70412", {"customer_id": 70412}, {"customer_id": 704120, "price": "1.70412"}),
        ("Zoë", {"text": "hi Zoe\u0308"}, {"text": "hi Zoe"}),
        ("山田太郎", {"text": "私は山田太郎です"}, {"text": "山田花子"}),
    ],
)
def test_a_value_is_found_whole_whether_masked_or_not(store, value, data, other):
    write(store, "aa", event("state", "form", data))
    write(store, "bb", event("state", "form", other))
    assert holders(store, value) == ["aa"]


def test_a_value_is_found_as_a_session_in_a_torn_line_and_under_either_key(store, monkeypatch):
    write(store, "aa", event("log", "app", session="ann@example.org"))
    write(store, "bb", said("hello"))
    write(store, "cc", said("ann@example.org"))
    monkeypatch.setenv("CRUMBS_KEY", "shared")
    write(store, "dd", said("ann@example.org"))
    with open(store.bundle_path("bb"), "ab") as file:
        file.write(b'{"data":{"text":"cust-12 wro')
    assert holders(store, "ann@example.org") == ["aa", "cc", "dd"]
    assert holders(store, "cust-12") == ["bb"]


def test_the_command_has_a_dry_run_and_never_repeats_the_value(store):
    write(store, "aa", said("hello"), said("I am cust-7781"))
    before = everything_on_disk(store)
    dry = crumbs("forget", "--value", "cust-7781", "--dry-run", "--json")
    assert json.loads(dry.stdout) == {"id": "aa", "seq": 2}
    assert everything_on_disk(store) == before
    results = [
        dry,
        crumbs("forget", "cust-7781", status=2),
        crumbs("forget", "--value", "-", input="\ufeffcust-7781\r\n\r\n"),
        crumbs("forget", "--value", "cust-7781"),
    ]
    assert "Forgot 1 bundle" in results[2].stdout and "No bundle" in results[3].stdout
    assert not any("7781" in result.stdout + result.stderr.replace(str(store.path), "") for result in results[:3])
    assert b"cust-7781" not in everything_on_disk(store)


@pytest.mark.parametrize("arguments", [[], [""], ["latest"], ["aa"], ["aa1", "nope"], ["--value", " "]])
def test_unclear_input_removes_nothing(store, arguments):
    write(store, "aa1", said("one"))
    write(store, "aa2", said("two"))
    crumbs("forget", *arguments, status=2)
    assert len(list(store.walk())) == 2


def test_forgetting_twice_does_not_take_a_bundle_with_a_longer_id(store):
    write(store, "run-1", said("one"))
    write(store, "run-10", said("ten"))
    for _ in range(2):
        maintenance_of(store).erase([bundle.id for bundle in choose(store, ["run-1"], [])])
    assert [bundle for bundle, _ in store.walk()] == ["run-10"]
    assert len(list(Ledger(store).read())) == 3


def test_a_bundle_that_was_deleted_by_hand_can_be_accounted_for(store):
    write(store, "aa", said("one"))
    Path(store.bundle_path("aa")).unlink()
    maintenance_of(store).erase([bundle.id for bundle in choose(store, ["aa"], [])])
    assert verify(store).ok


def test_a_writer_that_knew_a_pruned_bundle_begins_a_valid_one(store):
    writer = Pipeline(store)
    writer.write([{"cid": "aa", "id": "s1", **said("one")}])
    assert remove_bundles(store, {"aa": [store.bundle_path("aa")]}, "prune") == ["aa"]
    assert Ledger(store).last_record("aa")["count"] == 1
    writer.write([{"cid": "aa", "id": "s2", **said("two")}])
    verdict = verify(store)
    assert (verdict.ok, verdict.events, verdict.notes) == (True, 1, [])


def test_the_ledger_keeps_its_tombstones_current(store):
    ledger = Ledger(store)
    for name in ("aa", "bb"):
        write(store, name, said("one"))
    assert ledger.tombstones() == set()
    maintenance_of(store).erase(["aa"])
    remove_bundles(store, {"bb": [store.bundle_path("bb")]}, "prune")
    assert (ledger.tombstones(), ledger.forgotten()) == ({"aa", "bb"}, {"aa"})
    shutil.rmtree(store.path)
    write(store, "cc", said("afresh"))
    assert ledger.tombstones() == set()
