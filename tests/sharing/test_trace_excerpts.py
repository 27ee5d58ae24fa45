"""A ticket holds only the calls that its suspects rest on, and the commands that look after a store cover traces."""

import json
from pathlib import Path

import pytest

from crumbs_core.storage.files.store import FileStore
from crumbs_core.storage.maintenance.opening import maintenance_of
from crumbs_mcp import CrumbsError, Library
from crumbs_mcp._admin.audit.forget import choose
from crumbs_mcp._admin.audit.verify import verify
from tests.sharing.test_export import TAG, exported, imported, members
from tests.support.processes import crumbs, recorded
from tests.support.stores import everything_on_disk, write

SHOP = """
def remember(remark):
    return len(remark)


def rate(token, member_code):
    if token == "low":
        return None
    return 0.19


def tax(amount, share):
    return amount * share


def checkout(number, token):
    return tax(100, rate(token, f"quill{number}code"))


def handle(number, token):
    for line in range(3):
        remember(f"private remark {number}-{line} of reader{number}@example.com")
    return checkout(number, token)
"""
PROGRAM = """
import contextlib, parse
for number, token in enumerate(["full"] * 5 + ["low"]):
    with contextlib.suppress(TypeError), crumbs.bundle("checkout", id=f"run-{number}"):
        parse.handle(number, token)
crumbs.flush()
"""


@pytest.fixture
def failure(store, library):
    """The summary of the last of six checkouts."""
    Path("parse.py").write_text(SHOP, encoding="utf-8")
    recorded(PROGRAM)
    summary = library.summary("run-5")
    assert summary.suspects[0].function == "rate" and 'token: "low"' in summary.suspects[0].reason
    return summary


def traces_in(file):
    return [json.loads(content) for name, content in members(file).items() if name.startswith("attachments/")]


def test_a_ticket_names_the_same_suspects_and_holds_only_their_calls(store, failure):
    assert b"private remark 5-1" in everything_on_disk(store)
    assert "only the calls that its suspects rest on" in crumbs("export", "run-5", "-o", "bug.zip").stdout
    ticket = Library("bug.zip")
    assert ticket.summary().suspects == failure.suspects
    (trace,) = traces_in("bug.zip")
    assert {function["function"] for function in trace["functions"]} == {"handle", "checkout", "rate", "tax"}
    for content in (*members("bug.zip").values(), exported(store, "bug.html", "run-5").read_bytes()):
        assert b"private remark" not in content and b"quill4code" not in content
    assert 'token="low"' in ticket.calls("latest", "rate").text
    assert "This is an excerpt" in crumbs("--dir", "bug.zip", "calls").stdout


def test_a_ticket_is_imported_verified_and_passed_on_unchanged(store, failure, tmp_path):
    file, other = exported(store, "bug.zip", "run-5"), FileStore(tmp_path / "other")
    imported(file, other)
    assert verify(other, None).ok
    assert Library(other.path).summary("run-5").suspects == failure.suspects
    assert traces_in(exported(other, "again.zip", "run-5")) == traces_in(file)
    imported(file, store)
    assert "excerpt" not in Library(store.path).calls("run-5").text


def test_a_later_ticket_with_other_suspects_adds_its_new_events(store, failure, tmp_path):
    first, other = exported(store, "first.zip", "run-5"), FileStore(tmp_path / "other")
    imported(first, other)
    Path("parse.py").write_text(SHOP.replace("len(remark)", "len(remark) + 1"), encoding="utf-8")
    maintenance_of(store).erase([f"run-{number}" for number in range(5)])
    recorded("import parse\nwith crumbs.bundle('checkout', id='old'):\n    parse.tax(1, 1)\ncrumbs.flush()")
    write(store, "run-5", TAG)
    second = exported(store, "second.zip", "run-5")
    assert traces_in(second) != traces_in(first)
    imported(second, other)
    assert verify(other, None).ok and b"case 7" in everything_on_disk(other)


def test_a_rule_that_was_added_later_holds_for_the_calls_and_the_suspects(store, failure):
    assert "quill5code" in failure.text
    Path("crumbs.toml").write_text('[redaction]\nkeys = ["member_code"]\n', encoding="utf-8")
    file = exported(store, "bug.zip", "run-5")
    assert b"quill5code" not in b"".join(members(file).values())
    assert [one.function for one in Library(file).summary().suspects] == [one.function for one in failure.suspects]


def test_forgetting_a_person_removes_the_runs_whose_calls_hold_them(store, failure):
    assert [one.id for one in choose(store, [], ["reader2@example.com"])] == ["run-2"]
    assert [one.id for one in choose(store, [], ["quill3code"])] == ["run-3"]
    assert choose(store, [], ["end_line"]) == []
    maintenance_of(store).erase(["run-3"])
    assert b"quill3code" not in everything_on_disk(store) and verify(store, None).ok


def test_forgetting_a_person_finds_a_passing_runs_value_among_a_tickets_suspects(store, tmp_path):
    Path("parse.py").write_text(
        "owners = {}\ndef owner(desk):\n    return owners[desk]\ndef greet(desk):\n    return owner(desk)[3]\n",
        encoding="utf-8",
    )
    recorded("""
import contextlib, parse
for number, owner in enumerate(["quillfeather"] * 5 + ["x"]):
    parse.owners[1] = owner
    with contextlib.suppress(IndexError), crumbs.bundle("greet", id=f"run-{number}"):
        parse.greet(1)
crumbs.flush()
""")
    other = FileStore(tmp_path / "other")
    imported(exported(store, "bug.zip", "run-5"), other)
    assert "quillfeather" in Library(other.path).summary("run-5").text
    assert [one.id for one in choose(other, [], ["quillfeather"])] == ["run-5"]
    maintenance_of(other).erase(["run-5"])
    assert b"quillfeather" not in everything_on_disk(other)


def test_a_changed_trace_fails_verification(store, failure):
    next(path for path in store.path.rglob("*.json") if b"quill2code" in path.read_bytes()).write_bytes(b"{}")
    assert not verify(store, None).ok


def test_a_trace_is_not_the_attachment_that_is_meant(library):
    Path("parse.py").write_text(SHOP, encoding="utf-8")
    recorded(PROGRAM.replace("token)\n", "token), crumbs.attach('prices', [number])\n"))
    assert library.attachment("run-2").content == [2]
    with pytest.raises(CrumbsError, match="`crumbs calls` shows"):
        library.attachment("run-5")
