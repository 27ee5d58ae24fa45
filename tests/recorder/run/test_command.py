"""`crumbs run` passes on input, output, signals and the exit status, and leaves a bundle."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.processes import CRUMBS, crumbs, wait_for
from tests.support.stores import everything_on_disk, stored

WAITS_FOR_SIGNALS = """
import signal, sys
wanted = {signal.SIGINT, signal.SIGTERM, signal.SIGUSR1}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
while (got := signal.Signals(signal.sigwait(wanted))) != signal.SIGTERM:
    print(got.name, flush=True)
sys.exit(3)
"""


def shell(script, **options):
    return crumbs("run", "--", "sh", "-c", script, **options)


def started(*command):
    pipe = subprocess.PIPE
    return subprocess.Popen([CRUMBS, "run", "--", *command], stdout=pipe, stderr=pipe, text=True, process_group=0)


def lines(store):
    return [(event["name"], event["data"]["message"]) for event in stored(store, "log")]


def test_a_passing_command_has_its_input_and_output_and_nothing_more(store):
    result = shell("tr a-z A-Z; echo careful >&2", input="kettle\n")
    assert (result.stdout, result.stderr) == ("KETTLE\n", "careful\n")
    assert sorted(lines(store)) == [("stderr", "careful"), ("stdout", "KETTLE")]
    (process,) = stored(store, "process")
    assert (process["status"], process["data"]["exit_code"]) == ("ok", 0)


def test_a_failure_keeps_its_status_and_one_line_gives_the_id(store):
    result = shell("printf 'no such table' >&2; exit 7", status=7)
    (process,) = stored(store, "process")
    said, hint = result.stderr.splitlines()
    assert said == "no such table"
    assert f"crumbs summary {process['cid'][:8]}" in hint
    assert (process["status"], process["data"]["exit_code"]) == ("error", 7)
    assert "no such table" in crumbs("summary", process["cid"][:8]).stdout


def test_output_is_passed_on_byte_for_byte_and_stored_as_a_terminal_shows_it(store):
    raw = b"\x1b[31mred\x1b[0m\r\n10%\r100%\n\xff\x00 end"
    Path("raw").write_bytes(raw)
    assert subprocess.run([CRUMBS, "run", "--", "cat", "raw"], capture_output=True).stdout == raw
    assert [text for _, text in lines(store)] == ["red", "100%", "\ufffd\x00 end"]


def test_secrets_in_the_command_and_its_output_reach_no_disk(store):
    key = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
    Path("said").write_text(f"DB_PASSWORD=tr0ub4dor\n-----BEGIN PRIVATE KEY-----\n{key}\n", encoding="utf-8")
    result = crumbs("run", "--", "sh", "-c", "cat said; exit 1", "--password", "hunter22x", status=1)
    assert key in result.stdout
    assert not [secret for secret in (key, "tr0ub4dor", "hunter22x") if secret.encode() in everything_on_disk(store)]


def test_long_output_keeps_its_start_and_its_end_and_says_what_is_missing(store):
    assert shell("seq 30000").stdout.count("\n") == 30_000
    kept = [int(text) for _, text in lines(store)]
    (gap,) = stored(store, "gap")
    assert (kept[0], kept[-1], len(kept) + gap["data"]["lost"]) == (1, 30_000, 30_000)


def test_on_a_terminal_the_command_has_one_too(store):
    ours, theirs = pty.openpty()
    script = "test -t 0 && test -t 1 && test -t 2 && read word && echo got $word"
    with subprocess.Popen([CRUMBS, "run", "--", "sh", "-c", script], stdin=theirs, stdout=theirs, stderr=theirs) as run:
        os.write(ours, b"kettle\n")
    os.close(theirs)
    os.close(ours)
    assert (run.returncode, lines(store)) == (0, [("output", "got kettle")])


def test_a_signal_arrives_once_whether_sent_to_crumbs_or_to_the_group_and_a_stop_is_no_failure(store):
    with started(sys.executable, "-c", WAITS_FOR_SIGNALS) as run:
        assert run.stdout.readline() == "ready\n"
        run.send_signal(signal.SIGUSR1)
        assert run.stdout.readline() == "SIGUSR1\n"
        os.killpg(run.pid, signal.SIGINT)
        assert run.stdout.readline() == "SIGINT\n"
        run.terminate()
        assert run.communicate() == ("", "")
    (process,) = stored(store, "process")
    assert (run.returncode, process["status"], process["data"]["stopped"]) == (3, "ok", True)


def test_ctrl_c_ends_crumbs_as_it_ends_the_command(store, library):
    with started(sys.executable, "-c", "import time; print(flush=True); time.sleep(100)") as run:
        run.stdout.readline()
        os.killpg(run.pid, signal.SIGINT)
        assert "crumbs: " not in run.communicate()[1]
    assert run.returncode == -signal.SIGINT
    assert not [event for event in stored(store) if event.get("status") == "error"]


def test_a_command_that_is_killed_has_failed(store):
    assert "SIGKILL" in shell("kill -9 $$", status=137).stderr
    assert stored(store, "process")[0]["data"]["signal"] == "SIGKILL"


def test_a_reader_that_leaves_ends_the_command_quietly():
    result = subprocess.run(f"'{CRUMBS}' run -- yes | head -n 1", shell=True, capture_output=True, timeout=120)
    assert (result.stdout, result.stderr) == (b"y\n", b"")


def test_a_process_that_is_left_behind_does_not_hold_crumbs_up():
    os.mkfifo("go")
    with started("sh", "-c", "(read word < go; echo $word) &") as run:
        try:
            assert run.wait(60) == 0
            Path("go").write_text("later\n", encoding="utf-8")
            assert run.stdout.read() == "later\n"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)


def test_output_can_be_read_while_the_command_runs(store):
    with started("sh", "-c", "echo listening; exec sleep 100") as run:
        wait_for(lambda: lines(store))
        run.terminate()
    assert run.returncode == -signal.SIGTERM


@pytest.mark.parametrize(
    ("word", "status", "said"),
    [("no-such-program", 127, "command not found"), ("ls -l", 127, "sh -c"), ("/", 126, "Permission denied")],
)
def test_a_command_that_cannot_be_run_gets_a_shells_status(word, status, said):
    assert said in crumbs("run", "--", word, status=status).stderr


def test_with_no_usable_store_the_command_still_runs(project):
    (project / "file").touch()
    result = crumbs("run", "--dir", "file/store", "--", "sh", "-c", "echo done; exit 4", status=4)
    assert result.stdout == "done\n"
    assert "unrecorded" in result.stderr


def test_a_command_may_empty_the_temporary_folder(tmp_path, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    assert crumbs("run", "--", "sh", "-c", 'rm -r "$TMPDIR"/*').stderr == ""
