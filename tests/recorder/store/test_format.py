import hashlib
import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crumbs_core.errors import CrumbsError, NewerFormat
from crumbs_core.model.schema import event_schema
from crumbs_core.storage.files.ledger import Ledger
from crumbs_core.storage.files.store import FileStore
from crumbs_ingest.pipeline.pipeline import Pipeline
from crumbs_recorder._shared.ids import bundle_id, is_bundle_id
from tests.support.stores import event, everything_on_disk, stored, write
from tests.support.strategies import json_values

DOCS = Path(__file__).parents[3] / "docs"


def chain(*paths):
    """The records of a chained file, checked as the format's page says."""
    previous, records = "", []
    for line in b"".join(Path(path).read_bytes() for path in paths).split(b"\n")[:-1]:
        records.append(json.loads(line))
        previous = hashlib.sha256(previous.encode() + line[: line.rindex(b',"hash":"')]).hexdigest()
        assert records[-1]["hash"] == previous
        assert list(records[-1])[-1] == "hash"
    return records


def ledger(store):
    return chain(*sorted(store.ledger.iterdir()))


def test_a_line_has_the_documented_fields(store):
    write(store, "run-1", event("log", "app", {"message": "hi"}, parent="p", status="ok", duration_ms=1.5, session="s"))
    [line] = chain(store.bundles / "ru" / "run-1.jsonl")
    assert line == {
        "v": 1,
        "cid": "run-1",
        "seq": 1,
        "id": "s1",
        "ts": "2026-03-02T10:15:04.000000Z",
        "kind": "log",
        "name": "app",
        "data": {"message": "hi"},
        "parent": "p",
        "session": "s",
        "service": "shop",
        "status": "ok",
        "duration_ms": 1.5,
        "hash": line["hash"],
    }
    assert [(r["op"], r["bundle"], r["count"], r["head"]) for r in ledger(store)] == [
        ("append", "run-1", 1, line["hash"])
    ]


def test_the_documented_schema_is_current():
    assert json.loads((DOCS / "event.schema.json").read_text()) == event_schema(), "run `make schema`"


@settings(max_examples=40)
@given(cid=st.text(min_size=1), batches=st.lists(st.lists(json_values, min_size=1, max_size=3), min_size=1, max_size=3))
def test_any_id_and_data_make_a_valid_chained_bundle(tmp_path_factory, cid, batches):
    store = FileStore(tmp_path_factory.mktemp("store"))
    for number, batch in enumerate(batches):
        write(store, cid, *(event("state", "s", {"v": value}, id=f"{number}-{n}") for n, value in enumerate(batch)))
    [path] = store.bundles.rglob("*.jsonl")
    lines = chain(path)
    assert is_bundle_id(path.stem)
    assert [line["seq"] for line in lines] == list(range(1, sum(map(len, batches)) + 1))
    assert ledger(store)[-1]["head"] == lines[-1]["hash"]
    jsonschema.Draft202012Validator(json.loads((DOCS / "event.schema.json").read_text())).validate(lines[-1])


@pytest.mark.parametrize("given_id", ["../../etc/passwd", "CON", "nul", "Order 42", "a" * 101, "-x"])
def test_an_unsafe_id_is_hashed_and_kept_as_an_alias(store, library, given_id):
    write(store, given_id, event("log", "a"))
    [line] = stored(store)
    assert (line["cid"], line["alias"]) == (bundle_id(given_id), given_id)
    assert len(line["cid"]) == 32
    assert library.summary(given_id).id == line["cid"]


def test_no_field_reaches_the_disk_unredacted(store):
    mail = "ann@example.com"
    write(
        store,
        mail,
        event("log", f"to {mail}", {mail: {"password": "hunter2"}}, id=mail, parent=mail, session=mail),
        service=mail,
    )
    assert mail.encode() not in everything_on_disk(store)
    assert b"hunter2" not in everything_on_disk(store)


def test_a_repeat_is_stored_once_but_a_start_and_its_end_both_are(store):
    drafts = event("span", "a", id="x", phase="start"), event("span", "a", id="x"), event("span", "a", id="x")
    assert write(store, "b", *drafts) == {"b": 2}
    assert write(store, "b", *drafts) == {"b": 0}


def test_an_event_without_a_time_follows_the_one_before(store):
    write(store, "b", event("log", "a"), event("log", "b", ts=None))
    first, second = stored(store)
    assert (second["ts"], second["ts_inferred"]) == (first["ts"], True)


def test_the_next_writer_cuts_a_torn_line_and_leaves_a_gap(store):
    write(store, "b", event("log", "a"))
    for path in (store.bundle_path("b"), Ledger(store).segment_path(1)):
        with open(path, "ab") as file:
            file.write(b'{"v":1,"ci')
    write(store, "b", event("log", "b", id="next"))
    assert [line["kind"] for line in chain(store.bundle_path("b"))] == ["log", "gap", "log"]
    assert [record["count"] for record in ledger(store)] == [1, 3]


def test_events_that_a_crash_kept_out_of_the_ledger_are_entered_by_the_next_writer(store, monkeypatch):
    with monkeypatch.context() as crash, pytest.raises(ZeroDivisionError):
        crash.setattr(Ledger, "append", lambda *_: 1 / 0)
        write(store, "b", event("log", "a"))
    write(store, "b", event("log", "a"))
    assert [(record["bundle"], record["count"]) for record in ledger(store)] == [("b", 1)]


def test_the_ledger_chains_across_segments(store, monkeypatch):
    monkeypatch.setattr("crumbs_core.storage.files.ledger.SEGMENT_BYTES", 400)
    for number in range(6):
        write(store, f"b{number}", event("log", "a"))
    assert len(Ledger(store).segments()) == 3
    assert len(ledger(store)) == 6


def test_a_newer_bundle_is_left_alone_and_the_others_are_written(store):
    write(store, "new", event("log", "a"))
    Path(store.bundle_path("new")).write_text('{"v":3}\n')
    with pytest.raises(NewerFormat, match="Upgrade"):
        Pipeline(store).write([event("log", "a", cid="new", id="1"), event("log", "a", cid="old", id="1")])
    assert Path(store.bundle_path("new")).read_text() == '{"v":3}\n'
    assert len(stored(store, cid="old")) == 1


def test_several_processes_append_to_one_new_bundle(store):
    source = """import sys
from crumbs_core.storage.files.store import FileStore
from crumbs_ingest.pipeline.pipeline import Pipeline
writer = Pipeline(FileStore())
for n in range(40):
    data = {"full_name": "Ann Lee"}
    writer.write([{"cid": "one", "id": f"{sys.argv[1]}{n}", "kind": "log", "name": "x", "data": data}])
"""
    writers = [subprocess.Popen([sys.executable, "-c", source, name]) for name in "abcd"]
    assert [writer.wait() for writer in writers] == [0] * 4
    lines = chain(store.bundle_path("one"))
    assert [line["seq"] for line in lines] == list(range(1, 161))
    assert len({line["data"]["full_name"] for line in lines}) == 1, "all writers have the same key"
    assert [record["count"] for record in ledger(store)] == list(range(1, 161))


def test_the_store_is_private_and_ignores_itself(project, store):
    subprocess.run(["git", "init", "-q"], check=True)
    write(store, "b", event("log", "a"))
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b""
    for path in (store.path, store.path / "key", store.bundle_path("b")):
        assert stat.S_IMODE(os.stat(path).st_mode) & 0o077 == 0


def test_a_folder_with_other_files_is_not_hidden_from_git(project):
    subprocess.run(["git", "init", "-q"], check=True)
    (project / "app.py").touch()
    write(FileStore(project), "b", event("log", "a"))
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b"?? app.py\n"


def test_the_store_is_found_from_a_subfolder_a_worktree_and_the_environment(project, monkeypatch):
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com"]
    for command in (["init", "-q"], ["commit", "-qm", "x", "--allow-empty"], ["worktree", "add", "-q", "../tree"]):
        subprocess.run([*git, *command], check=True)
    (project / "src").mkdir()
    for folder in (project / "src", project.parent / "tree"):
        monkeypatch.chdir(folder)
        assert FileStore().path == project / ".crumbs"
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project.parent / "home"))
    assert FileStore().path == project.parent / "home" / ".crumbs"
    monkeypatch.setenv("CRUMBS_DIR", "/elsewhere")
    assert (FileStore().path, FileStore("/given").path) == (Path("/elsewhere"), Path("/given"))


@pytest.mark.parametrize(("file", "table"), [("crumbs.toml", "redaction"), ("pyproject.toml", "tool.crumbs.redaction")])
def test_users_add_and_exempt_keys(project, store, file, table):
    rules = f'\ufeff[{table}]\r\nkeys = ["badge"]\r\npatterns = ["EMP-[0-9]+"]\r\nexempt_keys = ["full_name"]\r\n'
    (project / file).write_text(rules)
    write(store, "b", event("log", "a", {"badge": "b-77", "text": "by EMP-12", "full_name": "Ann Lee"}))
    assert stored(store)[0]["data"] == {"badge": "<secret>", "text": "by <secret>", "full_name": "Ann Lee"}


@pytest.mark.parametrize(
    "settings_text",
    ["[redaction", "[redaction]\nkey = []", "[redaction]\nkeys = 'a'", "keys = ['a']", "[redaction]\npatterns=['(']"],
)
def test_wrong_settings_are_named_and_nothing_is_written(project, store, settings_text):
    (project / "crumbs.toml").write_text(settings_text)
    with pytest.raises(CrumbsError, match=r"crumbs\.toml"):
        write(store, "b", event("log", "a"))
    assert stored(store) == []
