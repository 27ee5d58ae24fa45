"""A run's features: its steps and its values, under keys that are the same from run to run."""

import re
from collections import defaultdict
from typing import Any, Literal, NamedTuple

from crumbs_core.model.event import Event
from crumbs_core.model.excerpts import OMITTED
from crumbs_core.model.kinds import DbQuery, DbRow, ExceptionEvent, Http, HttpClient, HttpServer, Log, Span, State, Work
from crumbs_core.model.naming import is_control, message_shape, statement_shape, step_name
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.run import Run, split_url
from crumbs_mcp._runs.values import walk
from crumbs_mcp._runs.writes import changed_columns

Origin = Literal["input", "header", "setting", "read", "row", "received", "noted", "sent", "wrote", "reply"]
"""Where a value came from. `read` pools a column over all rows that were read, and `row` has it for one row."""
OUTPUTS: tuple[Origin, ...] = ("sent", "wrote", "reply")
"""The origins of the values that the run itself produced."""

_MAX_EVENTS_PER_STEP = 20
_MAX_FEATURES = 2000
_TRANSPORT_HEADER = re.compile(
    r"host|connection|content-length|accept-encoding|traceparent|tracestate|baggage|cookie|referer|origin|date|priority"
    r"|user-agent|cache-control|pragma|if-.*|sec-.*|x-forwarded-.*|x-real-ip|.*(?:-id|-key|token|trace|signature)"
)


class Feature(NamedTuple):
    """A place where values occur. `subject` is the table, call or event, and `row` tells one row from the others."""

    origin: Origin
    subject: str
    path: str
    row: str = ""


class Observation(NamedTuple):
    """A value of a feature, the event that holds it, and its row if it was read from a database."""

    value: Any
    event: Event
    row: dict[str, Any] | None = None


class RunFeatures:
    """The events of each step, by `step_key`, and the observations of each feature."""

    def __init__(self, run: Run) -> None:
        self.steps: dict[str, list[Event]] = {}
        self.values: dict[Feature, list[Observation]] = defaultdict(list)
        operation = run.operation
        self._add("input", "", run.input, operation)
        self._add("header", "", own_headers(operation), operation)
        for name, value in Work.settings.of(operation).items():
            self._add("setting", "", value, operation, name)
        self._add("noted", "", operation.attributes, operation)
        for event in run.events:
            step = step_key(event)
            repeats = self.steps.setdefault(step, []) if step else []
            repeats.append(event)
            if len(repeats) <= _MAX_EVENTS_PER_STEP and len(self.values) < _MAX_FEATURES:
                self._add_event(event)
        if operation.has(Http.response_body) and run.passed:
            self._add("reply", "", run.response_body, operation)

    def _add_event(self, event: Event) -> None:
        if isinstance(event, DbQuery):
            for row in event.rows:
                self._add_row(event, row)
        elif isinstance(event, DbRow):
            after = event.after
            written = changed_columns(event) if event.before else after
            for column in written:
                self._add("wrote", event.table, after[column], event, column)
        elif isinstance(event, HttpClient):
            self._add("sent", step_name(event), {"query": split_url(event.url)[1], "body": event.request_body}, event)
            if event.has(Http.response_body) and (event.status_code or 0) < 400:
                self._add("received", step_name(event), event.response_body, event)
        elif isinstance(event, State):
            self._add("noted", event.name, event.data, event)
        elif event.attributes:
            self._add("noted", event.name, event.attributes, event)

    def _add_row(self, query: DbQuery, row: dict[str, Any]) -> None:
        identity = repr(row_identity(query, row) or query.params or None)
        for label, cell in row.items():
            table, column = table_and_column(query, label)
            for path, value in walk(cell, column):
                if value != OMITTED:
                    observation = Observation(value, query, row)
                    self.values[Feature("read", table, path)].append(observation)
                    self.values[Feature("row", table, path, identity)].append(observation)

    def _add(self, origin: Origin, subject: str, recorded: Any, event: Event, root: str = "") -> None:
        for path, value in walk(recorded, root):
            if value != OMITTED:
                self.values[Feature(origin, subject, path)].append(Observation(value, event))


def features_of(case: Case, run: Run) -> RunFeatures:
    return case.derived(_features_of, run)


def _features_of(case: Case, run: Run) -> RunFeatures:
    return RunFeatures(run)


def step_key(event: Event) -> str | None:
    """Return a text that is equal for the events of one step, in this run and in others, or None for no step."""
    if event.has(Log.line):
        return None
    if isinstance(event, DbQuery):
        if not is_control(event):
            return f"db.query {statement_shape(event)}"
        operation = event.operation.upper()
        return f"db.query {operation}" if operation in ("COMMIT", "ROLLBACK") else None
    if isinstance(event, Log):
        return f"log {event.caller or message_shape(event.message)}"
    if isinstance(event, (HttpClient, HttpServer, Span, ExceptionEvent)):
        return f"{event.kind} {step_name(event)}"
    return None


def own_headers(request: Event) -> dict[str, Any]:
    """Return a request's headers without those of transport and tracing."""
    headers = Http.request_headers.of(request)
    return {name: value for name, value in headers.items() if not _TRANSPORT_HEADER.fullmatch(name)}


def table_and_column(query: DbQuery, label: str) -> tuple[str, str]:
    """Split a label in a result row. The columns of a join's other tables are labelled `table.column`."""
    qualified = re.fullmatch(r"(\w+)\.(\w+)", label)
    return (qualified[1], qualified[2]) if qualified else (query.table, label)


def row_identity(query: DbQuery, row: dict[str, Any]) -> dict[str, Any]:
    """Return the cells that tell a row from the others of a result: its primary key, or else its first column.

    The only row of a result, if it has no key, is known by the query's parameters. Nothing is returned for it.
    """
    key = query.primary_key
    if key and all(column in row for column in key):
        return {column: row[column] for column in key}
    if len(query.rows) > 1 and row:
        first = next(iter(row))
        return {first: row[first]}
    return {}
