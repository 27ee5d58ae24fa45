"""A run's profile: its steps and its values, under names that are the same from run to run."""

import re
from collections import defaultdict
from typing import Any, Literal, NamedTuple

from crumbs_core.model.event import Event
from crumbs_core.model.excerpts import OMITTED
from crumbs_core.model.naming import is_control, message_shape, statement_shape, step_name
from crumbs_mcp._findings.case import Case
from crumbs_mcp._render.quoting import literal
from crumbs_mcp._runs.run import Run, split_url
from crumbs_mcp._runs.values import parts
from crumbs_mcp._runs.writes import changed_columns

Origin = Literal["input", "header", "setting", "read", "row", "received", "noted", "sent", "wrote", "reply"]
"""`read` pools a column over all rows, and `row` has it for one row. The last three are what the run itself made."""

_STEP_KINDS = ("db.query", "http.client", "http.server", "span", "log", "exception")
_EVENTS_PER_STEP = 20
_PLUMBING = re.compile(
    r"host|connection|content-length|accept-encoding|traceparent|tracestate|baggage|cookie|referer|origin|date|priority"
    r"|user-agent|cache-control|pragma|if-.*|sec-.*|x-forwarded-.*|x-real-ip|.*(?:-id|-key|token|trace|signature)"
)


class Field(NamedTuple):
    """A place where values occur. `subject` is the table, call or event, and `row` tells one row from the others."""

    origin: Origin
    subject: str
    path: str
    row: str = ""


class Seen(NamedTuple):
    """A value, the event that holds it, and the row if it is part of one."""

    value: Any
    event: Event
    row: dict[str, Any] | None = None


class Profile:
    def __init__(self, run: Run) -> None:
        self.steps: dict[str, list[Event]] = {}
        self.values: dict[Field, list[Seen]] = defaultdict(list)
        operation = run.operation
        self._add("input", "", run.input, operation)
        self._add("header", "", own_headers(operation), operation)
        for label, held in operation.mapping("settings").items():
            self._add("setting", "", held, operation, label)
        self._add("noted", "", operation.mapping("attributes"), operation)
        for event in run.events:
            step = step_key(event)
            repeats = self.steps.setdefault(step, []) if step else []
            repeats.append(event)
            if len(repeats) <= _EVENTS_PER_STEP and len(self.values) < 2000:
                self._add_event(event)
        if "response_body" in operation.data and run.passed:
            self._add("reply", "", operation.data["response_body"], operation)

    def _add_event(self, event: Event) -> None:
        if event.kind == "db.query":
            for row in event.mappings("rows"):
                self._add_row(event, row)
        elif event.kind == "db.row":
            after = event.mapping("after")
            for column in changed_columns(event) if event.data.get("before") else after:
                self._add("wrote", event.text("table"), after[column], event, column)
        elif event.kind == "http.client":
            sent = {"query": split_url(event.text("url"))[1], "body": event.data.get("request_body")}
            self._add("sent", step_name(event), sent, event)
            if "response_body" in event.data and (event.number("status_code") or 0) < 400:
                self._add("received", step_name(event), event.data["response_body"], event)
        elif event.kind == "state":
            self._add("noted", event.name, event.data, event)
        elif attributes := event.mapping("attributes"):
            self._add("noted", event.name, attributes, event)

    def _add_row(self, query: Event, row: dict[str, Any]) -> None:
        identity = _identity(query, row)
        for label, held in row.items():
            table, column = table_and_column(query, label)
            for path, part in parts(held, column):
                if part == OMITTED:
                    continue
                seen = Seen(part, query, row)
                self.values[Field("read", table, path)].append(seen)
                self.values[Field("row", table, path, identity)].append(seen)

    def _add(self, origin: Origin, subject: str, held: Any, event: Event, start: str = "") -> None:
        for path, part in parts(held, start):
            if part != OMITTED:
                self.values[Field(origin, subject, path)].append(Seen(part, event))


def profile(case: Case, run: Run) -> Profile:
    return case.derived(_profile, run)


def _profile(case: Case, run: Run) -> Profile:
    return Profile(run)


def step_key(event: Event) -> str | None:
    """Equal for the events that are one step of an operation, in this run and in others."""
    if event.kind not in _STEP_KINDS or "line" in event.data:
        return None
    if event.kind == "db.query":
        operation = event.text("operation").upper()
        if is_control(event):
            return f"db.query {operation}" if operation in ("COMMIT", "ROLLBACK") else None
        return f"db.query {statement_shape(event)}"
    if event.kind == "log":
        return f"log {event.text('caller') or message_shape(event.text('message'))}"
    return f"{event.kind} {step_name(event)}"


def own_headers(request: Event) -> dict[str, Any]:
    """The request's headers, less those of transport and tracing."""
    return {name: held for name, held in request.mapping("request_headers").items() if not _PLUMBING.fullmatch(name)}


def table_and_column(query: Event, label: str) -> tuple[str, str]:
    """A row names the columns of a join's other tables as `table.column`."""
    qualified = re.fullmatch(r"(\w+)\.(\w+)", label)
    return (qualified[1], qualified[2]) if qualified else (query.text("table"), label)


def _identity(query: Event, row: dict[str, Any]) -> str:
    key = query.texts("primary_key")
    if key and all(column in row for column in key):
        return ", ".join(f"{column}={literal(row[column], 40)}" for column in key)
    if len(query.mappings("rows")) > 1 and row:
        column, first = next(iter(row.items()))
        return f"{column}={literal(first, 40)}"
    return literal(query.data["params"], 80) if query.data.get("params") else ""
