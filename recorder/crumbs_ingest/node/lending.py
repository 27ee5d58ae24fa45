"""Makes each Node process load the recorder."""

from pathlib import Path

PRELOAD = Path(__file__).with_name("preload.cjs")


def node_options(existing: str) -> str:
    """`NODE_OPTIONS` with the recorder in it. It comes first, so that it sees what the other preloads load."""
    path = str(PRELOAD)
    if any(sign in path for sign in ' "\\'):
        path = '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return existing if path in existing else f"--require {path} {existing}".rstrip()
