"""The frames of `recorder/spec`, written and read without any of Crumbs' own code."""

import json
from pathlib import Path

SPEC = Path(__file__).parents[2] / "recorder" / "spec"


def golden(name):
    return json.loads((SPEC / "frames" / f"{name}.json").read_bytes())


def frame(message):
    """A frame for a JSON value, or for a payload that is given as bytes."""
    payload = message if isinstance(message, bytes) else json.dumps(message, separators=(",", ":")).encode()
    return len(payload).to_bytes(4, "big") + payload


def payloads(stream):
    """The payloads of a binary file's frames, up to its end."""
    while header := stream.read(4):
        yield stream.read(int.from_bytes(header, "big"))
