"""Each `crumbs` command in the manual runs in a shell, in a project that has the files and ids which it names."""

import gzip
import os
import re
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from crumbs_mcp._admin.export.forms import export
from crumbs_mcp._admin.export.subjects import Selection
from tests.docs.pages import blocks
from tests.support.processes import crumbs
from tests.support.sample_files import CI_LOG, JUNIT, SAMPLES, as_bytes
from tests.support.stores import event, write
from tests.support.team import empty_database, shared_team
from tests.support.transcripts import Claude, Codex, imported

COMMAND = re.compile(r"^(?:\$ )?((?:gh .*\| )?crumbs .*|export .*)", re.M)
SERVER = "https://crumbs.example.com"
SCRIPTS = [block for block in blocks("sh", "text", "console") if "crumbs " in "".join(COMMAND.findall(block.values[0]))]


@pytest.fixture
def scene(project, store, monkeypatch):
    files = {
        "trace.json": as_bytes(SAMPLES["otlp"]),
        "ticket-attachments/report.xml": JUNIT.encode(),
        "report.xml": JUNIT.encode(),
        "build.log.gz": gzip.compress(CI_LOG.encode()),
        "values.txt": b"ann@example.org\n",
        "agent.py": b"",
        **dict.fromkeys(("settings.py", "app/limits.py"), b"import os\n\n\nRATE_LIMIT_WINDOW = 30\n"),
        # Stand-ins for the programs that the examples record or pipe from.
        **dict.fromkeys(("bin/uvicorn", "bin/pytest", "bin/npm", "bin/gh", ".venv/bin/flask"), b"#!/bin/sh\necho ok\n"),
        **dict.fromkeys(("bin/node", "bin/npx"), b"#!/bin/sh\necho ok\n"),
    }
    for name, content in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(content)
        (project / name).chmod(0o755)
    for words in ("init -q", "add .", "-c user.name=T -c user.email=t@example.com commit -qm Start", "tag 3f9c2e1"):
        subprocess.run(["git", *words.split()], check=True)
    programs = (project / "bin", Path(sys.executable).parent, os.environ["PATH"])
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, programs)))
    monkeypatch.setenv("BROWSER", shutil.which("true"))

    steps = [event("message", "user", {"text": f"ann@example.org, {n}"}, parent=f"s{n}") for n in range(1, 14)]
    for cid in ("4bf92f35", "9433fb41"):
        run = event("span", "refund", {"agent": "support-agent"}, status="error", environment="staging")
        write(store, cid, run, *steps)
    for run in (Claude(0x4F2A9C1E, project), Codex(0x019D6F34, project), Codex(0x4861D608, project)):
        for _ in range(3):
            run.prompt("Halve RATE_LIMIT_WINDOW").edit(
                "settings.py", "RATE_LIMIT_WINDOW = 60", "RATE_LIMIT_WINDOW = 30"
            )
        imported(store, run.say("Done").save())


@pytest.fixture
def team(scene, store, monkeypatch):
    """The variables of an operator and of a developer, and a project that has one of the bundles."""
    list(export(store, Selection("4bf92f35"), [Path("bug.zip")]))
    shop, url = shared_team().project(), shared_team().server.url
    for name, value in {"CRUMBS_DATABASE_URL": shared_team().url, **shop.sending(url), **shop.reading(url)}.items():
        monkeypatch.setenv(name, value)
    with closing(store.reader()) as reader:
        shop.store.writer().adopt({"9433fb41": list(reader.sealed_lines("9433fb41"))}, {})
    return shop.name


def filled(line):
    """With a real value in place of one that only the reader can know."""
    if line == "crumbs import crumbs.zip":
        crumbs("export", "4bf92f35", "-o", "crumbs.zip")
    if "postgresql://crumbs:PASSWORD@localhost/crumbs" in line:
        return re.sub(r"postgresql://\S+", empty_database(), line)
    if "--serve" in line:
        return line.replace("--serve", "--serve --port 0")
    if "--head" in line:
        return re.sub(r"[0-9a-f]{64}", re.search(r"Head: (\w+)", crumbs("verify").stdout)[1], line)
    return (
        line.replace("LINK", re.search(r"http\S+", crumbs("share", "4bf92f35").stdout)[0]) if "LINK" in line else line
    )


@pytest.mark.parametrize("script", SCRIPTS)
def test_commands(script, scene, request):
    if "team-upkeep.md" in request.node.name or SERVER in script:
        script = script.replace("--project shop", f"--project {request.getfixturevalue('team')}")
        script = script.replace(SERVER, "$CRUMBS_URL").replace("READ_TOKEN=...", "READ_TOKEN=$CRUMBS_READ_TOKEN")
    exports = ""
    for line in map(filled, COMMAND.findall(script)):
        if line.startswith("export "):
            exports += line + "\n"
        elif line.startswith(("crumbs serve", "crumbs open")):
            command = f"{exports}exec {line.partition('#')[0]} --port 0"
            with subprocess.Popen(["bash", "-c", command], stdout=subprocess.PIPE, encoding="utf-8") as server:
                first = server.stdout.readline()
                server.terminate()
                server.communicate()
            assert "http://127.0.0.1:" in first, line
        else:
            result = subprocess.run(["bash", "-c", exports + line], capture_output=True, encoding="utf-8")
            allowed = (0, 1) if line.startswith("crumbs blame") else (0,)
            assert result.returncode in allowed and "Traceback" not in result.stderr, (line, result.stderr)
