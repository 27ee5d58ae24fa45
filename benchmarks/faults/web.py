"""Sending a web reproduction's requests, and judging the replies.

A reproduction has `app`, and a literal list `REQUESTS` whose items have the fields of `ScriptedRequest`. The list is read
without running the file, and the client is not recorded, so Crumbs never learns which reply was expected.
"""

import ast
import contextlib
import http.client
import re
from dataclasses import dataclass, field
from pathlib import Path

_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class ScriptedRequest:
    path: str
    expect: str
    """A pattern that is found in a right reply, written as its status, a line for each header, and its body."""
    method: str = "GET"
    headers: dict[str, str] = field(default_factory=dict)
    body: str = ""


def requests_in(reproduction: Path) -> list[ScriptedRequest]:
    for statement in ast.parse(reproduction.read_bytes()).body:
        if isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == "REQUESTS":
            return [ScriptedRequest(**fields) for fields in ast.literal_eval(statement.value)]
    raise ValueError(f"{reproduction} has no REQUESTS")


def send(request: ScriptedRequest, port: int, trace_id: str) -> str:
    """Return the reply as text."""
    headers = request.headers | {"traceparent": f"00-{trace_id}-{trace_id[:16]}-01"}
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=_TIMEOUT_SECONDS)) as connection:
        connection.request(request.method, request.path, request.body.encode() or None, headers)
        reply = connection.getresponse()
        lines = [str(reply.status), *(f"{name}: {value}" for name, value in reply.getheaders())]
        return "\n".join([*lines, "", reply.read().decode("utf-8", "replace")])


def is_right(request: ScriptedRequest, reply: str) -> bool:
    return re.search(request.expect, reply, re.DOTALL) is not None
