import json
import os

import pytest

from tests.support.processes import crumbs
from tests.support.stores import event, everything_on_disk, write
from tests.support.transcripts import Claude, Codex, Cursor, imported, rename


@pytest.fixture
def runs(store):
    runs = [rename(Claude(1)), rename(Codex(2)), Claude(3).prompt("Other work").say("Done.")]
    imported(store, *(run.save() for run in runs))
    return runs


def tagged(library, tag):
    return sorted(row.id for row in library.list(tag=tag))


def test_a_tag_goes_on_once_selects_and_comes_off(library, runs):
    first, second, _ = (run.id for run in runs)
    assert "on 1 bundle." in crumbs("tag", first[:8], "état 7").stdout
    assert "on 1 bundle; 1 had it already" in crumbs("tag", first, second, "état 7").stdout
    assert tagged(library, "état 7") == [first, second]
    assert "Tags: «état 7»" in library.summary(first).text

    crumbs("tag", "--remove", first, "état 7")
    assert {match.id for match in library.search("WINDOW", tag="état 7")} == {second}
    assert not library.search("état")
    crumbs("tag", first, "état 7")
    assert "off 2 bundles" in crumbs("tag", "--remove", "état 7").stdout
    assert tagged(library, "état 7") == []
    crumbs("verify")


def test_all_results_of_a_search_are_tagged_beyond_its_first_page(store, library, runs):
    for number in range(25):
        write(store, f"request{number}", event("log", "app", {"message": "WINDOW is missing"}))

    assert len(crumbs("tag", "--search", "window", "case", "--json").stdout.splitlines()) == 27
    crumbs("tag", "--search", "window", "--agent", "codex", "--remove", "case")
    assert len(library.list(tag="case", limit=50)) == 26 and not library.list(tag="case", agent="codex")
    assert "No event" in crumbs("tag", "--search", "absent", "--remove", "case", status=1).stderr


def test_a_note_is_redacted_shown_and_found(store, library, runs):
    before = library.list().bundles
    noted = json.loads(crumbs("note", runs[0].id, "--event", "e2", "Ask ann@example.com why", "--json").stdout)

    assert "Note on e2: «Ask <email:" in library.summary(runs[0].id).text
    assert [(match.id, match.seq) for match in library.search("ask why")] == [(noted["id"], noted["seq"])]
    assert b"ann@example.com" not in everything_on_disk(store)
    assert [(row.id, row.status, row.started) for row in library.list()] == [
        (r.id, r.status, r.started) for r in before
    ]


@pytest.mark.parametrize("vendor", [Claude, Cursor])
def test_a_run_that_grows_keeps_its_tags_and_notes(store, library, vendor):
    imported(store, rename(run := vendor(1)).save())
    crumbs("tag", run.id, "case")
    crumbs("note", run.id, "Suspect")
    (result,) = imported(store, run.prompt("More").save())

    assert result.bundles == {run.id: 1}
    assert tagged(library, "case") == [run.id] and "Suspect" in library.summary(run.id).text


def test_bad_input_changes_nothing(store, runs):
    first, elsewhere = runs[0].id, runs[2].id
    os.rename(store.bundle_path(elsewhere), store.bundles / f"{elsewhere}.jsonl")
    for *arguments, message in [
        ("tag", first, "absent", "case", "No bundle has the id"),
        ("tag", "case", "Name the bundles"),
        ("tag", "", "case", "id is empty"),
        ("tag", first, "two\nlines", "printable"),
        ("tag", first, "ann@example.com", "would be masked"),
        ("tag", elsewhere, "case", "Move it to"),
        ("note", first, " ", "needs a text"),
        ("note", first, "--event", "e999", "text", "no event e999"),
    ]:
        assert message in crumbs(*arguments, status=2).stderr
    assert b'"kind":"note"' not in everything_on_disk(store)
