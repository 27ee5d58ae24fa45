"""Node programs under `crumbs run`."""

import os
import signal
import socket
import subprocess
import textwrap
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from crumbs_core.storage.files.store import FileStore
from crumbs_mcp import Library
from tests.support.processes import CRUMBS, need, wait_for
from tests.support.stores import stored

_FOREIGN = ("CRUMBS_", "CLAUDE_", "OTEL_", "GIT_", "NODE_OPTIONS")


@dataclass
class Recording:
    """What a command printed and stored."""

    folder: Path
    stdout: str = ""
    stderr: str = ""

    @property
    def store(self):
        return FileStore(self.folder / ".crumbs")

    @property
    def library(self):
        return Library(self.store.path)

    def events(self, kind=None, cid=None):
        """The finished events, by time."""
        return stored(self.store, kind, cid)

    def bundles(self):
        """The events of each bundle, by its id."""
        found = defaultdict(list)
        for event in self.events():
            found[event["cid"]].append(event)
        return dict(found)

    def bundle(self, name):
        """The events of the one bundle that has an event of this name."""
        [found] = [events for events in self.bundles().values() if any(event["name"] == name for event in events)]
        return found


def node_environment(folder, env=None):
    """An environment with none of the caller's settings, which also suits a fixture of a whole module."""
    need("node", "install Node.js")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN)}
    own = {"CRUMBS_DEBUG": "1", "CRUMBS_DIR": str(folder / ".crumbs"), "NEXT_TELEMETRY_DISABLED": "1"}
    return kept | own | {"HOME": str(folder.parent), "npm_config_update_notifier": "false"} | (env or {})


def run_node(folder, *command, status=0, env=None):
    """Run a command, such as `node app.js`, in a folder. It fails the test if the recorder swallowed an error."""
    folder = Path(folder).resolve()
    result = subprocess.run(
        [CRUMBS, "run", "--", *map(str, command)],
        cwd=folder,
        env=node_environment(folder, env),
        capture_output=True,
        encoding="utf-8",
        timeout=240,
    )
    assert result.returncode == status, result.stdout + result.stderr
    assert "crumbs: internal error" not in result.stdout + result.stderr, result.stdout + result.stderr
    return Recording(folder, result.stdout, result.stderr)


def run_script(source, name="app.cjs", folder=".", **options):
    """As `run_node`, for a file with this source."""
    Path(folder, name).write_text(textwrap.dedent(source).lstrip("\n"), encoding="utf-8")
    return run_node(folder, "node", name, **options)


@contextmanager
def serving_node(folder, *command, env=None):
    """Run a server during the block. The recording is complete after it. The caller waits for the server's port."""
    recording = Recording(folder := Path(folder).resolve())
    output = folder / "output.txt"
    with output.open("wb") as file:
        arguments = [CRUMBS, "run", "--", *map(str, command)]
        process = subprocess.Popen(
            arguments, cwd=folder, env=node_environment(folder, env), stdout=file, stderr=file, start_new_session=True
        )
    try:
        yield recording
    finally:
        os.killpg(process.pid, signal.SIGTERM)
        process.wait(60)
    recording.stdout = output.read_text(encoding="utf-8")
    assert "crumbs: internal error" not in recording.stdout, recording.stdout


def wait_for_port(port):
    """Wait until a server on loopback takes connections."""

    def is_open():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_for(is_open, 120)
