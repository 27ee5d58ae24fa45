import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from mcp import StdioServerParameters

from crumbs_core.storage.files.store import FileStore
from crumbs_mcp._admin.setup.clients import CLIENTS
from crumbs_mcp._admin.setup.launch import server_entry
from tests.faces.test_mcp import talk
from tests.support.processes import CRUMBS, crumbs
from tests.support.stores import T0, event, write

ROOT = Path(__file__).parents[2]


def summary_from(entry, cwd, meta=None):
    """Launch an entry as written, with only HOME and PATH set."""
    bare = [f"HOME={os.environ['HOME']}", "PATH=/usr/bin:/bin", *(f"{k}={v}" for k, v in entry.get("env", {}).items())]
    server = StdioServerParameters(command="env", args=["-i", *bare, entry["command"], *entry["args"]], cwd=cwd)
    return talk(server, lambda client: client.call_tool("get_summary", {}, meta=meta)).content[0].text


@pytest.mark.parametrize("client", CLIENTS)
def test_setup_keeps_what_is_there_is_safe_to_repeat_and_works(project, store, client):
    path, table = CLIENTS[client].path, CLIENTS[client].table
    path.parent.mkdir(exist_ok=True)
    toml = client == "codex"
    before = {"theme": "dünkel", table: {"other": {"command": "x"}}}
    path.write_text(
        '# mine\ntheme = "dünkel"\n[mcp_servers.other]\ncommand = "x"\n' if toml else "\ufeff" + json.dumps(before)
    )
    crumbs("setup", client)
    first = path.read_text()
    assert "already" in crumbs("setup", client).stdout and path.read_text() == first
    after = tomllib.loads(first) if toml else json.loads(first)
    entry = after[table].pop("crumbs")
    assert after == before and first.startswith("# mine") == toml
    write(store, "b", event("exception", "KeyError"))
    assert "KeyError" in summary_from(entry, project if toml else "/")


def test_a_file_that_cannot_be_parsed_is_left_alone(project):
    (project / ".mcp.json").write_text("{ // mine\n}")
    assert "add this under `mcpServers` yourself" in crumbs("setup", "claude", status=2).stderr
    assert (project / ".mcp.json").read_text() == "{ // mine\n}"


def test_doctor_says_what_is_recorded_and_what_is_wrong(project, store):
    assert "Nothing is wrong" in crumbs("doctor").stdout and not store.path.exists()
    write(store, "b", event("exception", "KeyError"))
    (project / "crumbs.toml").write_text("[redaction]\nkey = 1")
    (project / ".mcp.json").write_text('{"mcpServers": {"crumbs": {"command": "/gone/crumbs-mcp"}}}')
    report = crumbs("doctor").stdout
    for part in (
        str(store.path),
        "1 failed; from shop",
        "has no setting `key`",
        "Run `crumbs setup claude`",
        "2 problems",
    ):
        assert part in report


@pytest.mark.timeout(900)
def test_a_built_wheel_runs_the_demo_through_uvx_and_its_entry_works(project, tmp_path, monkeypatch):
    uv = str(Path(sys.executable).with_name("uv"))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "cache"))
    subprocess.run(
        [uv, "build", "--quiet", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, ROOT], check=True
    )
    uvx = [
        f"{uv}x",
        "--quiet",
        "--python",
        Path(sys.executable).resolve(),
        "--from",
        next(tmp_path.glob("*.whl")),
        "crumbs",
    ]
    subprocess.run([*uvx, "--version"], check=True)
    monkeypatch.setenv("UV_OFFLINE", "1")
    printed = subprocess.check_output([*uvx, "demo"], encoding="utf-8")
    assert "shop/pricing.py" in printed
    subprocess.run([*uvx, "setup", "claude"], check=True)
    entry = CLIENTS["claude"].entry()
    assert str(tmp_path) not in json.dumps(entry)
    assert summary_from(entry, "/") == printed.rstrip("\n")


def checkout(folder, error):
    """A repository with a package, and a failure in its store."""
    (folder / "services" / "api").mkdir(parents=True)
    (folder / "services" / "api" / "pyproject.toml").touch()
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    write(FileStore(folder / ".crumbs"), "b", event("exception", error), at=T0 + len(error))
    return folder


@pytest.mark.parametrize("client", ["claude", "cursor"])
def test_an_entry_from_a_monorepos_package_works_in_a_teammates_clone(tmp_path, monkeypatch, client):
    mine, theirs = checkout(tmp_path / "mine", "KeyError"), checkout(tmp_path / "their clone", "OSError")
    crumbs("setup", client, cwd=mine / "services" / "api")
    text = (mine / CLIENTS[client].file).read_text()
    assert (mine / "services" / "api" / CLIENTS[client].file).read_text() == text
    assert str(tmp_path) not in text and sys.prefix not in text
    installed = tmp_path / "their home" / ".local" / "bin"  # where `uv tool` and pipx put it
    installed.mkdir(parents=True)
    (installed / "crumbs-mcp").symlink_to(f"{CRUMBS}-mcp")
    monkeypatch.setenv("HOME", str(tmp_path / "their home"))
    opened = theirs / "services" / "api"
    entry = json.loads(text.replace("${workspaceFolder}", str(opened)))["mcpServers"]["crumbs"]
    assert "OSError" in summary_from(entry, "/" if CLIENTS[client].workspace else opened)


def test_an_environment_and_a_store_inside_the_project_are_named_from_its_root(tmp_path, monkeypatch):
    mine, theirs = checkout(tmp_path / "mine", "KeyError"), checkout(tmp_path / "theirs", "OSError")
    monkeypatch.setattr(sys, "executable", str(mine / "services" / "my env" / "bin" / "python"))
    entry = server_entry(mine, mine / "var" / "runs")
    assert str(tmp_path) not in json.dumps(entry)
    (theirs / "services" / "my env").symlink_to(sys.prefix)
    write(FileStore(theirs / "var" / "runs"), "b", event("exception", "TimeoutError"))
    assert "TimeoutError" in summary_from(entry, theirs / "services" / "api")


def test_a_server_that_a_desktop_app_starts_outside_any_project_finds_one(tmp_path):
    older, newer = checkout(tmp_path / "older", "KeyError"), checkout(tmp_path / "newer", "TimeoutError")
    for folder in (newer, older):
        crumbs("setup", "codex", cwd=folder)
    entry = CLIENTS["codex"].entry().unwrap()
    guessed = summary_from(entry, "/")
    assert guessed.startswith(f"The client named no project. This is «{newer}»") and "TimeoutError" in guessed
    named = summary_from(entry, "/", {"x-codex-turn-metadata": {"workspaces": {str(older): {}}}})
    assert "KeyError" in named and named == summary_from(entry, older / "services")
