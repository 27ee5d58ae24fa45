"""The values in which a run went wrong: those of its crash or failed assertion, and the texts that it sent out."""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from crumbs_core.model.kinds import DbRow, ExceptionEvent, Http, HttpClient, HttpServer
from crumbs_mcp._debugging.execution.facts import Symptom
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import leaves

_MAX_MESSAGE, _MAX_SIDE, _MAX_SENT = 4000, 600, 30_000
_MAX_WORDS = 12
_COMPARISON = re.compile(r" (?:==|!=|<=|>=|<|>|is not|is|not in|not found in|in) ")
_WORD = re.compile(r"""[^\s'",\[\](){}\\]+""")
_QUOTED = re.compile(r"""'([^'\n]{1,200})'|"([^"\n]{1,200})\"""")
_NAME = re.compile(r"[A-Za-z_]\w*")


class BadValue(NamedTuple):
    """With `is_word`, the value is a text that may also stand within a longer one."""

    value: Any
    symptom: Symptom
    is_word: bool = False


def bad_values(exception: ExceptionEvent) -> list[BadValue]:
    """Return the values that an exception's message shows, and those of the variables on the line that raised it."""
    message = exception.message[:_MAX_MESSAGE]
    if exception.type == "AssertionError":
        return [*_compared(message), *(BadValue(value, "assertion") for value in _named_locals(exception))]
    if "NoneType" in message:
        return [BadValue(None, "crash")]
    quoted = [BadValue(single or double, "crash", is_word=True) for single, double in _QUOTED.findall(message)]
    return [*quoted[:_MAX_WORDS], *(BadValue(value, "crash") for value in _named_locals(exception))]


def sent_texts(run: Run) -> dict[Symptom, str]:
    """Return all that a run gave to its database, its client and other services, as one text for each."""
    served = [event for event in (run.operation, *run.events) if isinstance(event, HttpServer)]
    failed = [query for query in run.queries if query.failed]
    values: dict[Symptom, list[Any]] = {
        "statement": [[query.statement, query.params] for query in failed or run.queries],
        "row": [row.after for row in run.of(DbRow)],
        "reply": [[one.response_headers.get("location"), Http.response_body.of(one)] for one in served],
        "request": [[call.url, call.request_body] for call in run.of(HttpClient)],
    }
    return {symptom: as_text(value)[:_MAX_SENT] for symptom, value in values.items()}


def as_text(value: Any) -> str:
    """Return the texts and numbers in a value, one to a line."""
    return value if isinstance(value, str) else "\n".join(str(leaf) for _, leaf in leaves(value) if leaf is not None)


def _compared(message: str) -> Iterator[BadValue]:
    """Yield the words that only one side of an assertion has, and then each side as a whole."""
    first, *rest = message.splitlines() or [""]
    sides = _COMPARISON.split(first.removeprefix("assert ").removeprefix("not "), maxsplit=1)
    if len(sides) > 1:
        details = [line.strip() for line in rest]
        left = _WORD.findall(
            " ".join([sides[0], *(line[2:] for line in details if line.startswith("+ ") and " = " not in line)])
        )
        right = _WORD.findall(" ".join([sides[1], *(line[2:] for line in details if line.startswith("- "))]))
        shared = set(left) & set(right)
        words = [word for word in dict.fromkeys([*left, *right]) if word not in shared and "..." not in word]
        yield from (BadValue(word, "assertion", is_word=True) for word in words[:_MAX_WORDS])
    for side in sides:
        yield from (BadValue(value, "assertion") for value in _literal(side))


def _literal(text: str) -> list[Any]:
    """Return the value that a text is the `repr` of, or nothing."""
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(text[:_MAX_SIDE].strip())
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return []
    return [list(value) if isinstance(value, tuple) else value]


def _named_locals(exception: ExceptionEvent) -> list[Any]:
    frame = next(iter(exception.own_frames), None)
    names = dict.fromkeys(_NAME.findall(frame.source)) if frame else {}
    return [frame.locals[name] for name in names if frame and name in frame.locals and name != "self"]
