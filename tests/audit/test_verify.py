import json
import shutil
import threading
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crumbs_core.model.lines import seal
from crumbs_core.storage.files import ledger
from crumbs_core.storage.files.ledger import Ledger
from crumbs_core.storage.files.line_files import read_lines
from crumbs_core.storage.ledgers import LedgerEntry
from crumbs_core.storage.maintenance.chains import read_chain
from crumbs_core.storage.maintenance.opening import maintenance_of
from crumbs_ingest.pipeline.pipeline import Pipeline
from crumbs_mcp._admin.audit.verify import verify
from tests.support.processes import crumbs
from tests.support.stores import attached, event, write


def steps(*numbers):
    return [event("log", "app", {"message": f"step {n}"}, id=f"s{n}") for n in numbers]


@pytest.fixture
def path(store):
    """Bundle `aa`, written in two parts, beside another."""
    write(store, "aa", *steps(1, 2, 3))
    write(store, "bb", *steps(1))
    write(store, "aa", *steps(4, 5, 6))
    return Path(store.bundle_path("aa"))


def rewrite(path, change):
    path.write_bytes(b"".join(change(path.read_bytes().splitlines(keepends=True))))


def resealed(lines):
    head = ""
    for line in lines:
        line, head = seal({k: v for k, v in json.loads(line).items() if k != "hash"}, head)
        yield line


def edited(lines, number, old=b"step", new=b"stop"):
    return [line.replace(old, new) if n == number else line for n, line in enumerate(lines, 1)]


@pytest.mark.parametrize(
    ("change", "line", "word"),
    [
        (lambda lines: edited(lines, 3), 3, "edited"),
        (lambda lines: edited(lines, 6), 6, "edited"),
        (lambda lines: edited(lines, 2, b"2026-03", b"2025-03"), 2, "edited"),
        (lambda lines: edited(lines, 2, b'"seq":2', b'"seq":9'), 2, "edited"),
        (lambda lines: edited(lines, 2, b'"}\n', b'","status":"ok"}\n'), 2, "edited"),
        (lambda lines: edited(lines, 4, b"{", b"["), 4, "edited"),
        (lambda lines: lines[1:], 1, "dropped: e1"),
        (lambda lines: lines[:2] + lines[4:], 3, "dropped: e3 to e4"),
        (lambda lines: [lines[0], lines[2], lines[1], *lines[3:]], 2, "reordered"),
        (lambda lines: lines[:3] + lines[2:], 4, "inserted"),
        (lambda lines: lines[:3], 4, "shortened"),
        (lambda lines: [*lines[:5], lines[5][:40]], 6, "shortened"),
        (lambda lines: [], 1, "shortened"),
        (lambda lines: resealed(edited(lines, 5)), 4, "replaced"),
    ],
)
def test_tampering_is_named_with_its_place(store, path, change, line, word):
    rewrite(path, change)
    verdict = verify(store)
    [fault] = verdict.faults
    assert (fault["bundle"], fault["line"], verdict.head) == ("aa", line, None)
    assert fault["problem"].startswith(word)


def test_no_changed_byte_goes_unnoticed(path):
    whole = path.read_bytes()

    @settings(max_examples=150)
    @given(st.integers(0, len(whole) - 2), st.integers(1, 255))
    def check(place, flip):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ flip]) + whole[place + 1 :])
        assert read_chain(read_lines(path)).first_break

    check()


def test_the_command_exits_with_1_for_a_deleted_bundle(store, path):
    assert "Intact: 2 bundles, 7 events, 3 ledger records" in crumbs("verify").stdout
    path.unlink()
    assert "FAULT: bundles/aa/aa.jsonl: deleted" in crumbs("verify", status=1).stdout
    assert json.loads(crumbs("verify", "--json", status=1).stdout)["faults"][0]["bundle"] == "aa"


def test_a_forged_record_does_not_cover_a_rewritten_bundle(store, path):
    rewrite(path, lambda lines: resealed(edited(lines, 1)))
    Ledger(store).append([LedgerEntry("append", "aa", 6, read_chain(read_lines(path)).hashes[-1])])
    assert not verify(store).ok


@pytest.mark.parametrize(
    "change",
    [lambda lines: edited(lines, 2, b'"ts":"2', b'"ts":"1'), lambda lines: lines[::2], lambda lines: lines[::-1]],
)
def test_a_tampered_ledger_is_a_fault(store, path, change):
    rewrite(Ledger(store).segment_path(1), change)
    assert verify(store).faults[0]["file"] == "ledger/000001.jsonl"


def test_a_missing_ledger_or_segment_is_a_fault(store, monkeypatch):
    monkeypatch.setattr(ledger, "SEGMENT_BYTES", 1)
    for name in ("aa", "bb", "cc"):
        write(store, name, *steps(1))
    assert verify(store).ok
    Ledger(store).segment_path(2).unlink()
    assert "ledger/000002.jsonl: deleted" in verify(store).text
    shutil.rmtree(store.ledger)
    assert "ledger: deleted" in verify(store).text


def test_what_a_crash_leaves_passes_and_is_mentioned(store, path):
    rewrite(Ledger(store).segment_path(1), lambda lines: [*lines[:2], lines[2][:-1]])
    rewrite(path, lambda lines: [*lines, b'{"v":1,"ci'])
    verdict = verify(store)
    assert verdict.ok
    assert [(note["line"], note["problem"][:8]) for note in verdict.notes] == [
        (3, "torn by "),
        (4, "3 events"),
        (7, "torn by "),
    ]
    write(store, "aa", *steps(7))
    healed = verify(store, verdict.head)
    assert healed.ok and not healed.notes


def test_a_bundle_that_was_copied_in_is_said(store, path):
    shutil.copy(path, path.with_name("aa2.jsonl"))
    verdict = verify(store)
    assert verdict.ok and "aa2.jsonl: not vouched for" in verdict.text


def test_line_endings_and_a_bom_are_no_edit(store, path):
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert verify(store).ok


def test_a_head_outlives_growth_and_forgetting_but_not_a_rewrite(store, path):
    head = verify(store).head
    write(store, "aa", *steps(7))
    maintenance_of(store).erase(["bb"])
    assert "bb.jsonl: forgotten after the given head" in crumbs("verify", "--head", head.upper()).stdout
    shutil.rmtree(store.path)
    assert not verify(store, head).ok
    write(store, "aa", *steps(1, 2))
    assert verify(store).ok
    assert "rewritten or rolled back" in crumbs("verify", "--head", head, status=1).stdout


def test_bad_input_gets_a_plain_answer(store):
    assert str(store.path) in crumbs("verify").stdout
    assert "64 hexadecimal" in crumbs("verify", "--head", "", status=2).stderr
    assert not store.path.exists()


def test_it_passes_while_others_write_and_forget(store, path):
    def work():
        writer = Pipeline(store)
        for n in range(120):
            writer.write({"cid": cid, **steps(n + 10)[0]} for cid in ("aa", f"new{n}"))
            write(store, f"new{n}", attached([n]))
            if n % 3 == 0:
                maintenance_of(store).erase([f"new{n}"])

    thread = threading.Thread(target=work)
    thread.start()
    faults = verify(store).faults
    while thread.is_alive():
        faults += verify(store).faults
    assert faults == []
