"""The values in which a run went wrong: those of its crash or failed assertion, and the texts that it sent out."""

import ast
import re
import warnings
from typing import Any, NamedTuple

from crumbs_core.model.kinds import DbRow, ExceptionEvent, HttpClient, HttpServer
from crumbs_mcp._debugging.execution.appearances import texts_in
from crumbs_mcp._debugging.execution.facts import Symptom
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import is_opaque

STATEMENT_START = 40
"""A statement is recognised by so many characters, because a call's copy of it may be cut."""
_MAX_MESSAGE, _MAX_LITERAL, _MAX_SENT = 4000, 600, 30_000
_MAX_WORDS = 12
_COMPARISON = re.compile(r" (?:==|!=|<=|>=|<|>|is not|is|not in|not found in|in) ")
_WORD = re.compile(r"""[^\s'",\[\](){}\\]+""")
_QUOTED = re.compile(r"""'([^'\n]{1,200})'|"([^"\n]{1,200})\"""")
_PLACEHOLDER = re.compile(r"%\(\w{1,80}\)s|%s|\$\d+|(?<![:\w]):[A-Za-z_]\w*")
_NAME = re.compile(r"[A-Za-z_]\w*")


class BadValue(NamedTuple):
    """With `is_word`, the value is a text that may also stand within a longer one."""

    value: Any
    symptom: Symptom
    is_word: bool = False


class OddText(NamedTuple):
    """A text that the run produced. What `usual` has as well is not odd."""

    symptom: Symptom
    text: str
    usual: str
    is_wrong: bool


def bad_values(exception: ExceptionEvent) -> list[BadValue]:
    """Return the values that an exception's message shows, and those of the variables on the line that raised it."""
    message = exception.message[:_MAX_MESSAGE]
    if exception.type == "AssertionError":
        left, right = (_WORD.findall(side) for side in compared_texts(exception))
        words = [word for word in dict.fromkeys(left) if right and word not in right and "..." not in word]
        whole = [*_literal(_sides(message)[0]), *_named_locals(exception)]
        return _bad("assertion", words, whole)
    if "NoneType" in message:
        return [BadValue(None, "crash")]
    quoted = [single or double for single, double in _QUOTED.findall(message)]
    named = _WORD.findall(message.partition("\n")[0].partition(": ")[2])  # as in "no such column: total"
    return _bad("crash", named if len(named) == 1 else quoted, _named_locals(exception))


def compared_texts(exception: ExceptionEvent) -> tuple[str, str]:
    """Return the two sides of a failed assertion. Long ones are shortened, but the lines that differ are added."""
    message = exception.message[:_MAX_MESSAGE]
    details = [line.strip() for line in message.splitlines()[1:] if not line.startswith(" +  ")]

    def whole(side: str, mark: str) -> str:
        lines = [line.removeprefix(mark) for line in details if line.startswith(mark)]
        return "\n".join([*(texts_in(_literal(side)) or [side]), *lines])

    left, right = _sides(message)
    left_mark, right_mark = ("+ ", "- ") if _claim(message).startswith("assert ") else ("- ", "+ ")  # pytest, unittest
    return whole(left, left_mark), whole(right, right_mark)


def sent_texts(run: Run) -> dict[Symptom, str]:
    """Return all that a run gave to its database, its client and other services, as one text for each."""
    served = [event for event in (run.operation, *run.events) if isinstance(event, HttpServer)]
    failed = [query for query in run.queries if query.failed]
    values: dict[Symptom, list[Any]] = {
        "statement": [[with_plain_placeholders(query.statement), query.params] for query in failed or run.queries],
        "row": [row.after for row in run.of(DbRow)],
        "reply": [[request.response_headers.get("location"), request.response_body] for request in served],
        "request": [[call.url, call.request_body] for call in run.of(HttpClient)],
    }
    return {symptom: "\n".join(dict.fromkeys(texts_in(sent)))[:_MAX_SENT] for symptom, sent in values.items()}


def with_plain_placeholders(sql: str) -> str:
    """A library may rewrite a statement's placeholders for its driver, so they are all compared as `?`."""
    return _PLACEHOLDER.sub("?", sql) if "%" in sql or ":" in sql or "$" in sql else sql


def _bad(symptom: Symptom, words: list[str], values: list[Any]) -> list[BadValue]:
    found = [BadValue(word, symptom, is_word=True) for word in words[:_MAX_WORDS]]
    return found + [BadValue(value, symptom) for value in values if not is_opaque(value)]


def _claim(message: str) -> str:
    """pytest puts a test's own message before the claim, and unittest puts it behind."""
    lines = message.splitlines() or [""]
    return next((line for line in lines if line.startswith("assert ")), lines[0].partition(" : ")[0])


def _sides(message: str) -> tuple[str, str]:
    """The right side is empty if the assertion compared nothing."""
    left, *right = _COMPARISON.split(_claim(message).removeprefix("assert ").removeprefix("not "), maxsplit=1)
    return left, "".join(right)


def _literal(text: str) -> list[Any]:
    """Return the value that a text is the `repr` of, or nothing."""
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(text[:_MAX_LITERAL].strip())
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return []
    return [list(value) if isinstance(value, tuple) else value]


def _named_locals(exception: ExceptionEvent) -> list[Any]:
    if not exception.own_frames:
        return []
    frame = exception.own_frames[0]
    names = dict.fromkeys(_NAME.findall(frame.source))
    return [frame.locals[name] for name in names if name in frame.locals and name != "self"]
