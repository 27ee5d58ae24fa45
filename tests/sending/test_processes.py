"""Real recorders and commands, with a real server."""

import gzip
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from crumbs_core.model.attachments import attachment_key
from crumbs_core.storage.files.store import FileStore
from crumbs_ingest.node.lending import node_options
from crumbs_redaction import Redactor
from tests.sending.conftest import KEY, TOKENS
from tests.support.processes import CRUMBS, FIND_HELPER, crumbs, need, needs_proc, recorded, wait_for
from tests.support.stores import stored

WRITE = TOKENS["CRUMBS_WRITE_TOKEN"]


def spooled(folder=".crumbs"):
    return b"".join(gzip.decompress(path.read_bytes()) for path in sorted(Path(folder).rglob("*.gz")))


def names(server, cid):
    return [event["name"] for event in sorted(stored(server.store, cid=cid), key=lambda event: event["seq"])]


def test_a_flush_is_true_when_the_server_has_redacted_events_and_attachments(server, proxy, monkeypatch):
    monkeypatch.setenv("CRUMBS_KEY", KEY)
    result = recorded(f"""
        import os
        with crumbs.bundle("job", id="Order 7"):
            crumbs.log("note", "mail", {{"to": "ann@example.com", "text": "{KEY} and {WRITE}", **os.environ}})
            crumbs.attach("rows", [{{"email": "ann@example.com"}}])
        print(crumbs.flush(60), len(os.listdir({str(server.store.bundles)!r})) > 0)
    """)
    assert (result.stdout, result.stderr) == ("True True\n", "")
    [first] = [event for event in stored(server.store) if event.get("alias") == "Order 7"]
    _, note, attachment = stored(server.store, cid=first["cid"])
    mask = Redactor(KEY).redact("ann@example.com")
    assert (note["data"]["to"], note["data"]["text"]) == (mask, "<secret> and <secret>")
    [content] = server.store.reader().attachments([attachment_key(first["cid"], attachment)]).values()
    assert mask.encode() in content
    assert not any(secret.encode() in b"".join(proxy.bodies) for secret in (KEY, WRITE, "ann@example.com"))
    assert not spooled()
    assert not Path(".crumbs/bundles").exists()


def test_under_a_wrong_token_events_wait_and_the_next_process_sends_them_first(server, proxy):
    source = """
        import sys
        for step in "ab":
            with crumbs.bundle(sys.argv[1] + step, id="corrected"):
                crumbs.log("note", "mail", {"password": "hunter2-hunter2"})
            print(crumbs.flush(60))
    """
    wrong = recorded(source, "wrong ", env=os.environ | {"CRUMBS_WRITE_TOKEN": "mistyped"})
    [message] = wrong.stderr.splitlines()
    assert "does not know the token in CRUMBS_WRITE_TOKEN" in message
    assert wrong.stdout == "False\nFalse\n"
    assert b"wrong a" in spooled()
    assert b"hunter2" not in spooled()
    assert {path.stat().st_mode & 0o077 for path in Path(".crumbs/spool").rglob("*")} == {0}
    assert recorded(source, "right ").stdout == "True\nTrue\n"
    assert names(server, "corrected")[::2] == ["wrong a", "wrong b", "right a", "right b"]


@needs_proc
def test_a_server_that_hangs_holds_up_nothing_and_a_killed_helper_loses_nothing(server, proxy):
    proxy.fault = lambda body: "hang"
    source = FIND_HELPER + (
        "import gzip, pathlib, time\n"
        "for number in range(3):\n"
        "    with crumbs.bundle(f'step {number}', id='hung'): pass\n"
        "    while f'step {number}'.encode() not in b''.join(\n"
        "        gzip.decompress(path.read_bytes()) for path in pathlib.Path('.crumbs').rglob('*.gz')\n"
        "    ): time.sleep(0.02)\n"
        "print(crumbs.flush(0.2))\n"
        "os.kill(helper(), signal.SIGKILL)\n"
        "os.kill(os.getpid(), signal.SIGKILL)\n"
    )
    assert recorded(source, status=-9).stdout == "False\n"
    failed = crumbs("run", "--", "sh", "-c", "echo printed; exit 3", status=3)
    assert "has not answered yet. Events wait in" in failed.stderr
    assert failed.stderr.endswith("when the server has its events.\n")
    proxy.fault = lambda body: (404, {})
    proxy.released.set()
    wait_for(lambda: not subprocess.run([sys.executable, "-c", FIND_HELPER + "exit(bool(helper()))"]).returncode)
    proxy.fault = lambda body: None
    assert crumbs("send").stdout.startswith("Sent ")
    assert names(server, "hung") == ["step 0", "step 1", "step 2"]
    assert "printed" in [event["data"]["message"] for event in stored(server.store, "log")]
    assert not spooled()


def test_node_records_where_no_folder_can_be_written_and_its_flush_tells_the_truth(server, proxy, tmp_path):
    Path("file").touch()
    program = """
        const crumbs = process[Symbol.for("crumbs")];
        (async () => {
          for (const name of ["refused", "taken"]) {
            crumbs.bundle(name, { id: "from-node" }, () => {});
            console.log(await crumbs.flush(60000));
          }
          crumbs.bundle("at exit", { id: "from-node" }, () => {});
        })();
    """
    proxy.fault = lambda body: None if b"taken" in body or b"at exit" in body else (426, {})
    variables = {"CRUMBS_PYTHON": sys.executable, "NODE_OPTIONS": node_options(""), "CRUMBS_DIR": "file/below"}
    environment = os.environ | variables | {"TMPDIR": str(tmp_path)}
    command = [need("node", "install Node.js"), "-e", program]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120, check=True)
    assert result.stdout == "false\ntrue\n"
    [message] = result.stderr.splitlines()
    assert f"Upgrade the server. Events wait in {tmp_path}/crumbs-" in message
    wait_for(lambda: names(server, "from-node") == ["refused", "taken", "at exit"])


@needs_proc
def test_as_a_containers_first_process_crumbs_run_outlasts_a_helper_that_is_still_starting(server, proxy):
    container = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if not shutil.which("unshare") or subprocess.run([*container, "true"], capture_output=True).returncode:
        pytest.skip("this system allows no namespaces")
    source = (
        "import crumbs_recorder as crumbs, os\n"
        "with crumbs.bundle('last request', id='stopped'): pass\n"
        "os.execv('/bin/sh', ['sh', '-c', 'kill -TERM 1; exec sleep 60'])"
    )
    ended = subprocess.run([*container, CRUMBS, "run", "--", sys.executable, "-c", source], timeout=120)
    assert (ended.returncode, names(server, "stopped")) == (143, ["last request"])


def test_a_developer_with_only_a_read_token_records_locally_and_is_told_how_to_read_it(proxy, project, monkeypatch):
    monkeypatch.delenv("CRUMBS_WRITE_TOKEN")
    monkeypatch.setenv("CRUMBS_READ_TOKEN", TOKENS["CRUMBS_READ_TOKEN"])
    result = crumbs("run", "--", "sh", "-c", "exit 1", status=1)
    assert f"--dir {project / '.crumbs'}`" in result.stderr
    assert len(stored(FileStore(), "process")) == 1
    assert not proxy.bodies
