"""An export gives its reader the same findings, and nothing that it need not hold."""

import asyncio
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from crumbs_core.storage.files.store import FileStore
from crumbs_core.storage.interface import Filter
from crumbs_ingest.importers.driver import Importer
from crumbs_mcp import CrumbsError, Library
from crumbs_mcp._admin.audit.verify import verify
from crumbs_mcp._admin.export.forms import export
from crumbs_mcp._admin.export.subjects import Selection
from tests.causes.test_commits import APP, RATES, commit
from tests.support.processes import CRUMBS, crumbs
from tests.support.stores import T0, event, everything_on_disk, stored, write

TAG = event("note", "tag", {"tag": "case 7"}, id="tag")


def failure(store, cid="aa11", message="boom", *more, at=T0):
    request = event("http.server", "POST /pay", {"status_code": 500}, status="error")
    write(store, cid, request, event("exception", "E", {"type": "E", "message": message}, parent="s1"), *more, at=at)


def export_one(store, id, tag, file):
    [result] = export(store, Selection(id, Filter(tag=tag)), [file])
    return result


def exported(store, name, id=None, tag=None):
    export_one(store, id, tag, Path(name))
    return Path(name)


def members(path):
    with zipfile.ZipFile(path) as zipped:
        return {name: zipped.read(name) for name in zipped.namelist()}


def imported(path, store):
    (result,) = Importer(store).run([path])
    assert not result.problem
    return result


def test_a_machine_without_the_repository_gets_the_same_summary(store, tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q"], check=True)
    commit("Start", app=APP, rates=RATES)
    crumbs("run", "--", sys.executable, "-B", "app.py", 100, 200, 300, 400, 500, 600)
    commit("Show the tax as text", rates=RATES.replace("cents // 5", "str(cents // 5)"))
    crumbs("run", "--", sys.executable, "-B", "app.py", 100)
    original = json.loads(crumbs("summary", "--json").stdout)
    assert "+| return str(cents // 5)" in original["text"]
    file = tmp_path / "a bug.zip"
    assert "source code from 1 commit" in crumbs("export", original["id"], "-o", file).stdout
    assert store.key().encode() not in b"".join(members(file).values())

    monkeypatch.chdir(tmp_path / "home")

    async def ask():
        async with Client(StdioServerParameters(command=f"{CRUMBS}-mcp", args=["--dir", str(file)])) as client:
            return (await client.call_tool("get_summary", {})).content[0].text

    assert asyncio.run(ask()) == original["text"]
    assert not list(Path().iterdir())
    assert f"Next: crumbs summary {original['id'][:8]}" in crumbs("import", file).stdout
    assert json.loads(crumbs("summary", original["id"], "--json").stdout) == original
    assert "Note" not in crumbs("verify").stdout
    assert "already there" in crumbs("import", file).stdout
    crumbs("forget", original["id"])
    crumbs("import", file)
    assert b"Show the tax as text" not in b"".join(path.read_bytes() for path in Path().rglob(f"{original['id']}*"))
    assert not FileStore().find(original["id"])


def test_peers_and_cited_runs_go_along(store, library):
    crumbs("demo")
    summary = library.summary()
    assert "in all 12 passing runs" in summary.text
    assert Library(exported(store, "bug.zip")).summary() == summary
    roles = [item["role"] for item in json.loads(members("bug.zip")["manifest.json"])["bundles"]]
    assert roles[0] == "subject" and {"cited", "peer"} < set(roles)


def test_runs_that_no_finding_needs_stay_behind(store):
    failure(store, "bb22", "someone else's trouble", at=T0 - 60)
    write(store, "cc33", event("http.server", "GET /other", status="ok"))
    failure(store)
    files = members(exported(store, "bug.zip", "aa11"))
    assert list(files) == ["manifest.json", "summary.md", "bundles/aa11.jsonl"]
    assert files["bundles/aa11.jsonl"] == Path(store.find("aa11")).read_bytes()


def test_a_tag_makes_an_export_that_opens_on_its_failure(store):
    failure(store, "aa11", "boom", TAG)
    write(store, "bb22", event("log", "fine"), TAG, at=T0 + 9)
    failure(store, "cc33", at=T0 + 99)
    crumbs("export", "--tag", "case 7", "-o", "case.zip")
    assert exported(store, "same.zip", "tag:case 7").read_bytes() == Path("case.zip").read_bytes()
    case = Library("case.zip")
    assert {row.id for row in case.list()} == {"aa11", "bb22"} and case.summary().id == "aa11"


@pytest.mark.parametrize("name", ["bug.zip", "bug.md"])
def test_todays_rules_are_applied(store, tmp_path, name):
    failure(store, "aa11", "member MBR-12345 of ann@example.org is unknown")
    head, before = stored(store)[-1]["hash"], Path(store.find("aa11")).read_bytes()
    Path("crumbs.toml").write_text("[redaction]\npatterns = ['MBR-\\d+']\n")
    result = export_one(store, "aa11", None, Path(name))
    assert "sealed anew: today's redaction rules changed 1 of its events" in result.text and result.masks["email"]
    assert Path(store.find("aa11")).read_bytes() == before
    files = members(name) if name == "bug.zip" else {name: Path(name).read_bytes()}
    assert b"is unknown" in (everything := b"".join(files.values())) and b"MBR-1" not in everything
    if name == "bug.zip":
        (item,) = json.loads(files["manifest.json"])["bundles"]
        assert item["original_head"] == head != item["head"] and item["resealed"]
        assert not imported(name, store).bundles.total()
        assert imported(name, other := FileStore(tmp_path / "other")).bundles.total() == 2 and verify(other).ok


def test_the_importing_projects_rules_are_applied(store, tmp_path):
    failure(store, "aa11", "member MBR-12345")
    file = exported(store, "bug.zip")
    Path("crumbs.toml").write_text("[redaction]\npatterns = ['MBR-\\d+']\n")
    assert "sealed anew" in imported(file, other := FileStore(tmp_path / "other")).remarks[0]
    assert b"MBR-1" not in everything_on_disk(other) and verify(other).ok
    assert not imported(file, other).bundles.total()


@pytest.mark.parametrize("damage", [lambda text: text.replace("boom", "fine"), lambda text: "junk\n" + text])
def test_an_export_does_not_launder_an_edited_bundle(store, damage):
    failure(store)
    path = Path(store.find("aa11"))
    path.write_text(damage(path.read_text()))
    assert "had been edited or damaged" in export_one(store, "aa11", None, Path("bug.zip")).text
    assert "Gap: something was lost" in Library("bug.zip").summary().text


def test_a_later_export_adds_to_an_earlier_one(store, tmp_path):
    failure(store)
    first = exported(store, "first.zip")
    write(store, "aa11", TAG)
    other = FileStore(tmp_path / "other")
    added = [imported(file, other).bundles.total() for file in (first, exported(store, "second.zip"), first)]
    assert added == [2, 1, 0] and stored(other) == stored(store) and not verify(other).notes


def test_markdown_keeps_recorded_text_in_a_code_block_within_the_limits(store):
    markup = "```` @all #12 [x](http://a.example) <img src=x> {noformat} {code:java} [~admin]\n```\n# title"
    for number in range(120):
        failure(store, f"run-{number}", f"{markup} {'語' * 300}", TAG, at=T0 + number)
    text = exported(store, "case.md", tag="case 7").read_text(encoding="utf-8")
    assert len(text.encode()) < 32_767 and "more bundles did not fit" in text
    outside, inside = "".join(text.split("\n`````")[::2]), "".join(text.split("\n`````")[1::2])
    assert "@all" in inside and not set("@#<[{") & set(outside)
    assert not any(word in text for word in ("{noformat}", "{code:", "[~admin"))


def test_agent_runs_become_chat_messages_that_import_again(store, tmp_path):
    write(
        store,
        "aa11",
        event("message", "user", {"text": "Where are 1 and 2?"}),
        event("tool.call", "look", {"arguments": {"order": 1}}),
        event("tool.call", "look", {"order": 2}),
        event("tool.result", "look", {"output": "lost"}, parent="s3"),
        event("tool.result", "look", {"output": {"at": "depot"}}, parent="s2"),
        event("message", "assistant", {"text": "One is lost."}),
    )
    (run,) = map(json.loads, exported(store, "runs.jsonl").read_text().splitlines())
    ask, calls, first, second, answer = run["messages"]
    assert ask == {"role": "user", "content": "Where are 1 and 2?"} and answer["content"] == "One is lost."
    assert [call["function"]["arguments"] for call in calls["tool_calls"]] == ['{"order":1}', '{"order":2}']
    assert [call["id"] for call in calls["tool_calls"]] == [first["tool_call_id"], second["tool_call_id"]]
    assert (first["content"], second["content"]) == ('{"at":"depot"}', "lost")
    assert imported("runs.jsonl", FileStore(tmp_path / "other")).format == "chat"


@pytest.mark.parametrize(
    ("name", "id", "tag", "message"),
    [
        ("bug.pdf", "aa11", None, "ending chooses its form"),
        ("bug.zip", "ffff", None, "No bundle has the id"),
        ("bug.zip", None, "none", "Recorded tags: none"),
        ("bug.jsonl", "aa11", None, "there are none in bundle aa11"),
        ("nowhere/bug.md", "aa11", None, "Cannot write"),
        (".crumbs/bundles/aa/aa11.jsonl", "aa11", None, "store's own files"),
    ],
)
def test_bad_input_writes_nothing(store, name, id, tag, message):
    failure(store)
    with pytest.raises(CrumbsError, match=message):
        export_one(store, id, tag, Path(name))
    assert [path.name for path in Path().iterdir()] == [".crumbs"]


def test_an_export_is_only_read(store):
    failure(store)
    before = exported(store, "bug.zip").read_bytes()
    assert "only read" in crumbs("--dir", "bug.zip", "forget", "aa11", status=2).stderr
    assert "There is no file" in crumbs("--dir", "other.zip", "list", status=2).stderr
    assert Path("bug.zip").read_bytes() == before
