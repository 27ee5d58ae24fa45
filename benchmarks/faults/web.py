"""Sending a web reproduction's requests, and judging the replies.

A reproduction has `app`, and a list `REQUESTS` whose items have the fields of `ScriptedRequest`. The client is not
recorded, so no run holds the reply that was expected.
"""

import ast
import contextlib
import http.client
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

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
    """Only the file's constants are evaluated, because its imports are not installed here."""
    module = ast.parse(reproduction.read_bytes())
    module.body = [statement for statement in module.body if _is_plain_constant(statement)]
    constants: dict[str, Any] = {}
    exec(compile(module, reproduction, "exec"), constants)
    return [ScriptedRequest(**fields) for fields in constants["REQUESTS"]]


def _is_plain_constant(statement: ast.stmt) -> bool:
    is_constant = isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]).isupper()
    return is_constant and not any(isinstance(node, ast.Call) for node in ast.walk(statement))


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
