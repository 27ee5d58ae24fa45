"""The frames of `recorder/spec`, written and read without any of Crumbs' own code."""

import json
import socket
import subprocess
import sys
from contextlib import contextmanager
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


@contextmanager
def helper():
    """A socket to a running helper, and its replies."""
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen([sys.executable, "-P", "-m", "crumbs_ingest.helper"], stdin=theirs)
    with ours, ours.makefile("rb") as stream:
        yield ours, map(json.loads, payloads(stream))
    assert process.wait(60) == 0


def converse(*messages, then=b""):
    """Send frames, end the input, and return all replies."""
    with helper() as (connection, replies):
        connection.sendall(b"".join(map(frame, messages)) + then)
        connection.shutdown(socket.SHUT_WR)
        return list(replies)
