"""`crumbs verify` on PostgreSQL."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from crumbs_core.model.lines import reseal_record
from crumbs_core.storage.maintenance.opening import maintenance_of
from crumbs_core.storage.maintenance.postgres import ledger
from crumbs_core.storage.postgres.encoding import compress, decompress
from crumbs_mcp._admin.audit.verify import verify
from tests.support.processes import wait_for
from tests.support.stores import attached, event, write
from tests.support.team import shared_team

OWN = "project = %(project)s"
VICTIM = f"(SELECT number FROM crumbs.bundles WHERE {OWN} AND id = 'victim')"


def sql(store, query, **values):
    with store.database.connection() as connection:
        cursor = connection.execute(query, {"project": store.number, **values})
        return cursor.fetchall() if cursor.description else None


def rewrite(store, change):
    [(stored,)] = sql(store, f"SELECT lines FROM crumbs.chunks WHERE bundle = {VICTIM}")
    lines = compress(b"".join(change(decompress(stored).splitlines(True))))
    sql(store, f"UPDATE crumbs.chunks SET lines = %(lines)s WHERE bundle = {VICTIM}", lines=lines)


def resealed(records):
    head = ""
    for record in records:
        line, head = reseal_record(record, head)
        yield line


@pytest.fixture
def filled(team):
    write(team.store, "victim", attached({"rows": 1}), *(event("log", name) for name in ("a", "b", "c")))
    write(team.store, "other", event("log", "x"))
    return team.store


@pytest.mark.parametrize("sealed", [False, True])
@pytest.mark.parametrize(
    ("word", "damage"),
    [
        ("edited", lambda lines: [line.replace(b'"b"', b'"B"') for line in lines]),
        ("shortened", lambda lines: lines[:-1]),
        ("dropped", lambda lines: lines[:1] + lines[2:]),
        ("reordered", lambda lines: [lines[0], lines[2], lines[1], lines[3]]),
        ("replaced", lambda lines: resealed(json.loads(line) | {"name": "z"} for line in lines)),
        ("inserted", lambda lines: resealed([*map(json.loads, lines), json.loads(lines[-1]) | {"seq": 5}])),
        ("deleted", f"DELETE FROM crumbs.bundles WHERE number = {VICTIM}"),
        ("shortened", f"DELETE FROM crumbs.chunks WHERE bundle = {VICTIM}"),
        ("edited", f"UPDATE crumbs.chunks SET lines = 'noise' WHERE bundle = {VICTIM}"),
        ("edited", f"UPDATE crumbs.bundles SET events = 2 WHERE number = {VICTIM}"),
        ("deleted", f"DELETE FROM crumbs.attachments WHERE bundle = {VICTIM}"),
        ("edited", f"UPDATE crumbs.attachments SET content = '\\x{compress(b'{}').hex()}' WHERE bundle = {VICTIM}"),
    ],
)
def test_damage_to_a_bundle_is_named(filled, word, damage, sealed):
    assert not sealed or verify(filled).ok
    sql(filled, damage) if isinstance(damage, str) else rewrite(filled, damage)
    verdict = verify(filled)
    assert [(fault["bundle"], fault["problem"].split()[0].strip(":")) for fault in verdict.faults] == [("victim", word)]
    assert verdict.head is None


@pytest.mark.parametrize(
    ("word", "damage"),
    [
        ("deleted", f"DELETE FROM crumbs.ledger WHERE {OWN} AND number = 1"),
        ("inserted", f"DELETE FROM crumbs.ledger WHERE {OWN} AND number = 2"),
        ("tampered", f"UPDATE crumbs.ledger SET lines = 'noise' WHERE {OWN} AND number = 1"),
    ],
)
def test_damage_to_the_ledger_is_named(filled, word, damage):
    verify(filled)
    write(filled, "later", event("log", "x"))
    verify(filled)
    sql(filled, damage)
    assert verify(filled).faults[0]["problem"].startswith(word)


def test_a_saved_head_shows_a_rollback_and_lists_removals(filled, operate):
    first = json.loads(operate("verify", "--json"))["head"]
    write(filled, "later", event("log", "x"))
    second = verify(filled).head
    assert "the store continues from it" in operate("verify", "--head", first)
    sql(filled, f"DELETE FROM crumbs.ledger WHERE {OWN} AND number > 1")
    sql(filled, f"DELETE FROM crumbs.bundles WHERE {OWN} AND id = 'later'")
    assert verify(filled).ok and "rewritten or rolled back" in operate("verify", "--head", second, status=1)
    operate("forget", "other")
    assert "bundle other: forgotten after the given head" in operate("verify", "--head", first)


def test_it_passes_beside_writers_sealers_and_removals(team):
    def record(name):
        for number in range(15):
            write(team.store, "shared", event("log", "x", id=f"{name}{number}"))
            write(team.store, f"{name}-{number}", event("log", "x"))
            ledger.seal(team.store.database, team.store.number, wait=False)
            if number % 5 == 0:
                maintenance_of(team.store).erase([f"{name}-{number}"])

    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(record, name) for name in "ab"]
        while not all(writer.done() for writer in writers):
            verdict = verify(team.store)
            assert (verdict.faults, verdict.notes) == ([], [])
    assert [writer.result() for writer in writers] == [None, None] and verify(team.store).events == 30 + 24


def test_a_server_seals_by_itself(filled):
    assert shared_team().server
    wait_for(lambda: not sql(filled, f"SELECT 1 FROM crumbs.unsealed WHERE {OWN}"))
    assert sql(filled, f"SELECT head FROM crumbs.ledger WHERE {OWN} ORDER BY number")[-1] == (verify(filled).head,)


def test_a_read_token_checks_chains_and_says_what_it_cannot(filled, tokens, cli):
    printed = cli("verify")
    assert "Intact: 2 bundles, 5 events in http" in printed and "--database" in printed and "Head:" not in printed
    assert "--database" in cli("verify", "--head", "0" * 64, status=2)
    rewrite(filled, lambda lines: lines[:-1])
    sql(filled, f"DELETE FROM crumbs.attachments WHERE bundle = {VICTIM}")
    printed = cli("verify", status=1)
    assert "bundle victim line 4: shortened" in printed and "edited or deleted" in printed


def test_no_command_takes_the_local_folder_for_the_teams_store(store, filled, team, tokens, cli, monkeypatch):
    write(store, "victim", event("log", "local"))
    for arguments in (["forget", "victim"], ["prune", "--older-than", "1s"], ["forget", "victim", "--database", ""]):
        assert "--database" in cli(*arguments, status=2)
    monkeypatch.delenv("CRUMBS_URL")
    assert "--database" in cli("forget", "victim", "--project", team.name, status=2)
    monkeypatch.setenv("CRUMBS_DATABASE_URL", shared_team().url)
    shared_team().project()
    assert "--project" in cli("forget", "victim", status=2)
    assert "has no project" in cli("verify", "--project", "absent", status=2)
    assert "either --dir" in cli("verify", "--dir", store.path, "--project", team.name, status=2)
    assert "2 bundles" in cli("verify", "--project", team.name) and "1 bundle," in cli("verify", "--dir", store.path)
    assert "crumbs.toml" in cli("prune", "--dir", store.path, "--older-than", "1s", "--save", status=2)
    assert verify(store).bundles == 1
