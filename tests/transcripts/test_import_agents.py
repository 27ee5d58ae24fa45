import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from crumbs_ingest.importers.agents import AgentsImporter
from crumbs_ingest.importers.formats.transcripts import vendors
from crumbs_recorder._shared.ids import bundle_id
from tests.support.processes import CRUMBS, crumbs, wait_for
from tests.support.stores import stored
from tests.support.transcripts import VENDORS, Claude, Codex, rename


def test_it_finds_all_six_and_then_adds_only_what_is_new(store):
    runs = [rename(vendor(number)) for number, vendor in enumerate(VENDORS.values())]
    for run in runs:
        run.save()
    Claude(9).save()  # an empty file, as the program leaves them

    first = crumbs("import", "--agents", "--json")
    assert [json.loads(line)["id"] for line in first.stdout.splitlines()] == [bundle_id(run.id) for run in runs]
    assert "Skipped" not in first.stderr
    assert "Nothing new in 6 files" in crumbs("import", "--agents").stdout
    for run in runs:
        run.prompt("More").save()
    assert "Imported 6 events into 6 bundles" in crumbs("import", "--agents").stdout


def test_the_vendors_variables_move_their_folders(monkeypatch):
    for number, vendor in enumerate(VENDORS.values()):
        rename(vendor(number)).save()
    old = Path.home().rename(Path.home().with_name("old"))
    places = {"CLAUDE_CONFIG_DIR": ".claude", "CODEX_HOME": ".codex", "COPILOT_HOME": ".copilot"}
    for name, place in (places | {"GEMINI_CLI_HOME": "", "XDG_DATA_HOME": ".local/share"}).items():
        monkeypatch.setenv(name, str(old / place))

    assert len(vendors.all_transcripts()) == 5


def test_with_no_transcripts_it_says_where_it_looked():
    assert str(Path.home() / ".claude") in crumbs("import", "--agents", status=2).stderr
    assert "--agents" in crumbs("import", status=2).stderr


def test_an_unchanged_file_is_read_again_only_if_its_bundle_is_gone(store):
    run = rename(Claude(1))
    path, read = run.save(), []

    def import_again():
        read.clear()
        (result,) = AgentsImporter(store, lambda path, events: read.append(path)).run([path])
        return result.bundles

    events = import_again()[run.id]
    assert (import_again(), read) == ({run.id: 0}, [])
    os.unlink(store.bundle_path(run.id))
    assert import_again() == {run.id: events}


def test_a_forgotten_run_stays_out(store):
    rename(run := Claude(1)).save()
    crumbs("import", "--agents")
    crumbs("forget", run.id)

    assert "forgotten" in crumbs("import", "--agents").stderr
    assert stored(store) == []


@pytest.mark.parametrize("where", ["--agents", "~"])
def test_watch_follows_growing_and_new_transcripts(store, where):
    rename(run := Claude(1)).save()
    command = [CRUMBS, "import", os.path.expanduser(where), "--watch"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8") as process:
        try:
            assert any(line.startswith("Watching") for line in process.stderr)
            run.prompt("More").save()
            Codex(2).prompt("New").save()
            wait_for(lambda: {"More", "New"} <= {event["data"]["text"] for event in stored(store, "message")})
            process.send_signal(signal.SIGINT)
            process.wait(60)
        finally:
            process.kill()
        assert f"{run.id}: 1 new event" in process.stdout.read()
    assert process.returncode == 0
