"""What `crumbs doctor` says of a project's Node programs. It reads their files, and runs none of them."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import orjson

from crumbs_ingest.node.lending import node_options
from crumbs_mcp._admin.setup.check import Check, passes_trial
from crumbs_recorder._shared.location import project_root

_OLDEST = 20
_PROBE = "const c = process[Symbol.for('crumbs')]; c.log('note', 'probe'); c.flush(3e4).then(ok => process.exit(+!ok))"
_SCRIPT_SUFFIXES = (".js", ".cjs", ".mjs")
_DEPTH = 3
_MAX_FOLDERS = 2000
_BUNDLE_BYTES = range(30_000, 100 * 2**20)
_BUNDLES_SHOWN = 5
_NOT_SEARCHED = frozenset(("node_modules", "site-packages", "__pycache__"))
_SIGNS = {
    "express": (b"express:application", "mounts' parameters and some errors"),
    "fastify": (b"fastify.initialization", "the routes and errors of requests that reach no handler"),
    "pino": (b"pino.metadata", "log records"),
    "winston": (b"[winston] Attempt to write logs", "log records"),
    "pg": (b"Client has already been connected", "queries and rows"),
    "better-sqlite3": (b"better_sqlite3.node", "queries and rows"),
    "mysql2": (b"add new command when connection is in closed state", "queries"),
    "ioredis": (b"[ioredis] Unhandled error event", "commands"),
}
"""For each library that is instrumented as it loads: a text that outlasts minifying, and what a bundled copy hides."""
_BUNDLED_BY_NEXT = ("winston", "mysql2", "ioredis")


def check_node() -> Iterator[Check]:
    """Say nothing unless the project has JavaScript."""
    root = project_root()
    files = list(_files(root))
    manifests = [path for path in files if path.name == "package.json"]
    scripts = [path for path in files if path.suffix in _SCRIPT_SUFFIXES]
    if not manifests and not any(path.parent in (root, Path.cwd()) for path in scripts):
        return
    yield _runtime()
    for path in manifests:
        yield from _manifest(path, path.relative_to(root))
    bundles = (check for path in scripts for check in _bundle(path, path.relative_to(root)))
    yield from islice(bundles, _BUNDLES_SHOWN)


def _files(root: Path) -> Iterator[Path]:
    for folder, below, names in islice(os.walk(root), _MAX_FOLDERS):
        is_deepest = len(Path(folder).relative_to(root).parts) >= _DEPTH
        below[:] = [] if is_deepest else sorted(name for name in below if name[0] != "." and name not in _NOT_SEARCHED)
        yield from (Path(folder, name) for name in sorted(names))


def _runtime() -> Check:
    node = shutil.which("node")
    if not node:
        return Check("Node", f"none is on the PATH. Node {_OLDEST} and later is recorded; Bun and Deno are not")
    found = ""
    with suppress(OSError, subprocess.TimeoutExpired):
        found = (
            subprocess.run([node, "--version"], capture_output=True, timeout=30, check=False).stdout.decode().strip()
        )
    major = found.removeprefix("v").partition(".")[0]
    if major.isdecimal() and int(major) < _OLDEST:
        text = f"{found} ({node}) is too old, so only its output and exit status are recorded."
        return Check("Node", f"{text} Use Node {_OLDEST} or later.", problem=True)
    variables = {"NODE_OPTIONS": node_options(""), "CRUMBS_PYTHON": sys.executable, "CRUMBS_OFF": ""}
    if not found or not passes_trial([node, "-e", _PROBE], **variables):
        text = f"A trial event from {node} was not stored. To see why, set CRUMBS_DEBUG=1 for `crumbs run`."
        return Check("Node", text, problem=True)
    return Check("Node", f"{found} ({node}); a trial event was stored")


def _manifest(path: Path, shown: Path) -> Iterator[Check]:
    try:
        manifest = orjson.loads(path.read_bytes())
    except (OSError, ValueError):
        return
    for name, script in _table(manifest, "scripts").items():
        words = str(script).split()
        if any(word.startswith("NODE_OPTIONS=") for word in words) and "$NODE_OPTIONS" not in str(script).replace(
            "{", ""
        ):
            text = f"The script `{name}` in {shown} replaces NODE_OPTIONS, so only its output is recorded."
            yield Check("Node", f'{text} Write NODE_OPTIONS="$NODE_OPTIONS ..." there.', problem=True)
        elif words[:1] in (["bun"], ["deno"]):
            yield Check(
                "Node", f"of the script `{name}` in {shown} only the output is recorded: {words[0]} is not Node"
            )
    dependencies = _table(manifest, "dependencies")
    if "next" in dependencies:
        settings = b"".join(file.read_bytes() for file in path.parent.glob("next.config.*") if file.is_file())
        for name in _BUNDLED_BY_NEXT:
            if name in dependencies and name.encode() not in settings:
                text = f"Next.js bundles {name} from {shown}, which may hide its {_SIGNS[name][1]}."
                yield Check("Node", f"{text} Add it to `serverExternalPackages`.", problem=True)


def _table(manifest: object, key: str) -> dict[str, Any]:
    table = manifest.get(key) if isinstance(manifest, dict) else None
    return table if isinstance(table, dict) else {}


def _bundle(path: Path, shown: Path) -> Iterator[Check]:
    try:
        content = path.read_bytes() if path.stat().st_size in _BUNDLE_BYTES else b""
    except OSError:
        return
    if hidden := [f"of {name}, {lost}" for name, (sign, lost) in _SIGNS.items() if sign in content]:
        text = (
            f"{shown} is a bundled server, and libraries are instrumented only as they load from node_modules. "
            f"Its requests, console and uncaught errors are recorded, but these may not be: {'; '.join(hidden)}. "
            "Run its source, or keep those packages out of the bundle, as esbuild's --packages=external does."
        )
        yield Check("Node", text, problem=True)
