"""The command by which a client starts the server. Clients pass on little of the environment, so it is absolute."""

import json
import os
import shutil
import sys
from importlib.metadata import distribution
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from crumbs_core.errors import CrumbsError

_UV_SETTINGS = ("UV_CACHE_DIR", "UV_NATIVE_TLS", "UV_OFFLINE", "SSL_CERT_FILE", "XDG_CACHE_HOME")


def server_entry(store: Path | None) -> dict[str, Any]:
    """`command`, `args` and, if needed, `env`. Without a store, the server finds the one of its working directory."""
    arguments = ["--dir", str(store)] if store else []
    # uvx runs from its cache, which may be cleaned at any time: the entry must go through uvx again.
    if any((folder / "CACHEDIR.TAG").exists() for folder in Path(sys.prefix).parents[:2]):
        return _through_uvx(arguments)
    script = Path(sys.executable).with_name("crumbs-mcp")
    if script.exists():
        return {"command": str(script), "args": arguments}
    return {"command": sys.executable, "args": ["-P", "-m", "crumbs_mcp", "mcp", *arguments]}


def _through_uvx(arguments: list[str]) -> dict[str, Any]:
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
    launcher = [str(uvx)] if uvx.exists() else [str(Path(uv).absolute()), "tool", "run"]
    python = str(Path(sys.executable).resolve())
    entry = {
        "command": launcher[0],
        "args": [*launcher[1:], "--python", python, "--from", source, "crumbs-mcp", *arguments],
    }
    settings = {name: os.environ[name] for name in _UV_SETTINGS if name in os.environ}
    return entry | ({"env": settings} if settings else {})
