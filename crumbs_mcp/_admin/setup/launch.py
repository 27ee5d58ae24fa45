"""How a client starts the server.

An entry is the same on every machine, so that a team can commit it: a shell looks for `crumbs-mcp` in the usual places.
Clients pass on little of the environment, so the last of those is a script in the user's own folder, which names this
installation.
"""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Mapping
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from crumbs_core.errors import CrumbsError
from crumbs_mcp._mcp.projects import remember_project
from crumbs_mcp._mcp.tokens import USER_FOLDER, keep_token

_SHELL = "/bin/sh"
_UV_SETTINGS = ("UV_CACHE_DIR", "UV_NATIVE_TLS", "UV_OFFLINE", "SSL_CERT_FILE", "XDG_CACHE_HOME")
_PROJECT_ROOT = '"$(git rev-parse --show-toplevel 2>/dev/null || pwd)"'


def server_entry(
    project: Path | None, store: Path | None, workspace: str | None = None, url: str | None = None
) -> dict[str, Any]:
    """Return `command` and `args`. `workspace` is a client's variable for the open folder, if it has one."""
    search = f'"$PATH:$HOME/.local/bin:$HOME/{USER_FOLDER}"'
    installed = Path(sys.executable).parent
    if project and installed.is_relative_to(project) and not _runs_from_cache():
        search = f"{_PROJECT_ROOT}/{shlex.quote(str(installed.relative_to(project)))}:{search}"
    script = f'PATH={search} exec crumbs-mcp "$@"'
    if workspace:
        script = f'cd "$0" 2>/dev/null; {script}'
    arguments = ["--url", url] if url else _store_arguments(project, store)
    return {"command": _SHELL, "args": ["-c", script, workspace or "crumbs", *arguments]}


def note_this_machine(project: Path) -> None:
    """Write down what an entry leaves out: where Crumbs is installed, and where the project is."""
    script, command = _launcher(), shlex.join(_own_command())
    try:
        remember_project(project)
        script.write_bytes(os.fsencode(f'#!{_SHELL}\n# `crumbs setup` writes this file.\nexec {command} "$@"\n'))
        script.chmod(0o755)
    except OSError as error:
        raise CrumbsError(f"{script.parent} cannot be written: {error.strerror}. Check its permissions.") from error


def note_token(url: str, project: Path, token: str) -> Path:
    """Keep a read token outside the project, and return its file."""
    try:
        return keep_token(url, project, token)
    except OSError as error:
        folder = _launcher().parent
        raise CrumbsError(f"{folder} cannot be written: {error.strerror}. Check its permissions.") from error


def starts(entry: Mapping[str, Any]) -> bool:
    """Whether the program that an entry needs is there. The entry is not run, because anyone may have written it."""
    command = str(entry.get("command", ""))
    if command != _SHELL:
        return not command or "$" in command or bool(shutil.which(command))
    if _launcher().exists():
        words = shlex.split(os.fsdecode(_launcher().read_bytes()), comments=True)
        return all(os.path.exists(word) for word in words if word.startswith("/"))
    return bool(shutil.which("crumbs-mcp"))


def _launcher() -> Path:
    """The script that starts the installation with which `crumbs setup` last ran."""
    return Path.home() / USER_FOLDER / "crumbs-mcp"


def _store_arguments(project: Path | None, store: Path | None) -> list[str]:
    if not store:
        return []
    if project and store.is_relative_to(project):
        return ["--dir-in-project", str(store.relative_to(project))]
    in_home = project and store.is_relative_to(Path.home())
    return ["--dir", f"~/{store.relative_to(Path.home())}" if in_home else str(store)]


def _runs_from_cache() -> bool:
    """uvx runs from its cache, which may be cleaned at any time."""
    return any((folder / "CACHEDIR.TAG").exists() for folder in Path(sys.prefix).parents[:2])


def _own_command() -> list[str]:
    if not _runs_from_cache():
        return [sys.executable, "-P", "-m", "crumbs_mcp", "mcp"]
    uv = os.environ.get("UV") or shutil.which("uv")
    origin = json.loads(distribution("crumbs-mcp").read_text("direct_url.json") or "{}")
    if not uv or "url" not in origin:
        raise CrumbsError(
            "Crumbs runs from a cache that may be cleaned. Install it with `uv tool install`, and repeat."
        )
    source = origin["url"]
    if "vcs_info" in origin:
        revision = origin["vcs_info"].get("requested_revision")
        source = f"{origin['vcs_info']['vcs']}+{source}" + (f"@{revision}" if revision else "")
    elif source.startswith("file:"):
        source = unquote(urlsplit(source).path)
    uvx = Path(uv).absolute().with_name("uvx")
    run = [str(uvx)] if uvx.exists() else [str(Path(uv).absolute()), "tool", "run"]
    settings = [f"{name}={os.environ[name]}" for name in _UV_SETTINGS if name in os.environ]
    return ["env", *settings, *run, "--python", str(Path(sys.executable).resolve()), "--from", source, "crumbs-mcp"]
