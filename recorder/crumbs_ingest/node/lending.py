"""Makes each Node process load the recorder."""

from collections.abc import Sequence
from pathlib import Path

PRELOAD = Path(__file__).with_name("preload.cjs")


def node_options(existing: str, command: Sequence[str] = ()) -> str:
    """`NODE_OPTIONS` with the recorder in it. It comes first, so that it sees what the other preloads load."""
    if any("--experimental-permission" in words for words in (existing, *command)):
        return existing  # Node 20 would not start, since it may not read the preload
    path = str(PRELOAD)
    if any(sign in path for sign in ' "\\'):
        path = '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return existing if path in existing else f"--require {path} {existing}".rstrip()
