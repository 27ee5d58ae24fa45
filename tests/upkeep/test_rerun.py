"""`crumbs rerun` of a bundle in a team's store."""

import sys
from pathlib import Path

import pytest

from crumbs_mcp._admin.rerun import requests
from tests.fixing.conftest import server, start_server  # noqa: F401
from tests.fixing.test_requests import record
from tests.fixing.test_tests import CASE, failed
from tests.upkeep.test_push import contents


@pytest.mark.parametrize("may_write", [True, False])
def test_the_new_run_goes_where_a_recorder_would_send_it(store, team, tokens, cli, server, may_write, monkeypatch):  # noqa: F811
    monkeypatch.setattr(requests, "_RECORD_SECONDS", 0)
    if not may_write:
        monkeypatch.delenv("CRUMBS_WRITE_TOKEN")
    record(team.store, server)
    server.reply = (404, {}, b"")
    printed = cli("rerun", "one", status=1)
    assert "DIFFERENT" in printed and ("--dir" in printed) is not may_write
    assert (len(contents(team.store)), len(contents(store))) == ((2, 0) if may_write else (1, 1))


def test_a_fixed_test_is_seen_by_the_team(team, tokens, cli):
    Path("test_a.py").write_text(CASE.replace("19", "20"), encoding="utf-8")
    failed(team.store, "test_a.Tax.test_rate")
    assert "FIXED" in cli("rerun", "one", "--python", sys.executable)
    assert any(b'"passed_input"' in lines[-1] for lines in contents(team.store).values())
