"""What a release stored opens, whole, in every later one. Add a folder for each new format version, and change none.

Each has a store with a recorded shop, a coding run, imported files, a tag, a note and a forgotten bundle; its head
digest; an export of the tagged failure; and the file whose bundle was forgotten.
In version 2, the tagged failure has an attachment.
"""

import json
import shutil
from pathlib import Path

import pytest

from crumbs_mcp import Library
from tests.support.processes import crumbs
from tests.support.stores import event, write


@pytest.fixture(params=sorted(Path(__file__).with_name("stores").glob("v*")), ids=lambda folder: folder.name)
def released(request, store):
    shutil.copytree(request.param / "store", store.path)
    return request.param


def verified(released):
    return crumbs("verify", "--head", (released / "head").read_text("utf-8").strip()).stdout


def test_every_event_is_read_and_every_bundle_summarised(released, library):
    files = {path.stem: path for path in (released / "store/bundles").rglob("*.jsonl")}
    assert {json.loads(row)["id"] for row in crumbs("list", "--all", "--json").stdout.splitlines()} == set(files)
    for cid, path in files.items():
        assert library.events(cid, limit=200, max_tokens=15_000).text.count('"seq"') == path.read_bytes().count(b"\n")
        assert library.summary(cid).id == cid and library.replay(cid).steps


def test_it_verifies_also_after_a_write(released, store, library):
    assert verified(released).startswith("Intact")
    write(store, library.list(tag="outage").bundles[0].id, event("log", "later", id="later"))
    assert verified(released).startswith("Intact")


def test_the_cause_and_the_note_are_found_in_the_store_and_in_the_export(released, library):
    [tagged] = library.list(tag="outage").bundles
    for text in (library.summary(tagged.id).text, Library(released / "export.zip").summary().text):
        assert "TypeError" in text and "tax_rate: 0.08 -> null" in text and "rate for WA" in text
    assert library.search("LIMIT", agent="claude").matches


@pytest.mark.parametrize("place", ["store", "export.zip"])
def test_an_attachment_is_read_from_the_store_and_from_the_export(project, place):
    copy = shutil.copytree(Path(__file__).with_name("stores") / "v2", project / "v2")
    library = Library(copy / place)
    [tagged] = library.list(tag="outage").bundles
    assert library.attachment(tagged.id).content["tax_rates"] == {"NY": 0.08, "CA": 0.07, "TX": 0.06}


def test_what_was_forgotten_stays_out(released, library):
    crumbs("import", released / "forgotten.har")
    assert not library.search("shop.test").matches
