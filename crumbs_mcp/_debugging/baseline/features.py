"""A run's features: its steps and its values, under keys that are the same from run to run."""

import functools
import re
from collections import defaultdict
from typing import Any, Literal, NamedTuple

from crumbs_core.model.event import Event
from crumbs_core.model.excerpts import OMITTED
from crumbs_core.model.kinds import DbQuery, DbRow, ExceptionEvent, Http, HttpClient, HttpServer, Log, Span, State, Work
from crumbs_core.model.naming import is_control, message_shape, statement_shape, step_name
from crumbs_mcp._runs.routine import Routine, routine_events
from crumbs_mcp._runs.run import Run, split_url
from crumbs_mcp._runs.values import walk
from crumbs_mcp._runs.writes import changed_columns

Origin = Literal["input", "header", "setting", "variable", "read", "row", "received", "noted", "sent", "wrote", "reply"]
"""Where a value came from. `read` pools a column over all rows that were read, and `row` has it for one row.
A `variable` is a setting of the whole process, which this run may not have used."""
OUTPUTS: tuple[Origin, ...] = ("sent", "wrote", "reply")
"""The origins of the values that the run itself produced."""

_MAX_EVENTS_PER_STEP = 20
_MAX_FEATURES = 2000
_ACCESS_LOG = re.compile(r" HTTP/[\d.]+\S*\" \d{3}\b")
_TRANSPORT_HEADER = re.compile(
    r"host|connection|content-length|accept-encoding|traceparent|tracestate|baggage|cookie|referer|origin|date|priority"
    r"|user-agent|cache-control|pragma|if-.*|sec-.*|x-forwarded-.*|x-real-ip|crumbs-rerun"
    r"|.*(?:-id|-key|token|trace|signature)"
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
    """The observations of each feature."""

    def __init__(self, run: Run) -> None:
        self.values: dict[Feature, list[Observation]] = defaultdict(list)
        operation = run.operation
        self._add("input", "", run.input, operation)
        self._add("header", "", own_headers(operation), operation)
        for name, value in Work.settings.of(operation).items():
            self._add("setting", "", value, operation, name)
        for name, value in Work.variables.of(operation).items():
            self._add("variable", "", value, operation, name)
        self._add("noted", "", operation.attributes, operation)
        routine = routine_events(run)
        further = {event for events in steps_of(run).values() for event in events[_MAX_EVENTS_PER_STEP:]}
        last_result: dict[str, object] = {}
        for event in run.events:
            if event in further or routine.get(event, Routine.LOGIN) is not Routine.LOGIN:
                continue
            if isinstance(event, DbQuery):
                result = event.data.get("rows"), event.params
                if last_result.get(event.statement) == result:
                    continue
                last_result[event.statement] = result
            if len(self.values) < _MAX_FEATURES:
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
                self._add("wrote", event.table, after.get(column), event, column)
        elif isinstance(event, HttpClient):
            self._add("sent", step_name(event), {"query": split_url(event.url)[1], "body": event.request_body}, event)
            if event.has(Http.response_body) and (event.status_code or 0) < 400:
                self._add("received", step_name(event), event.response_body, event)
        elif isinstance(event, State):
            self._add("noted", event.name, event.data, event)
        elif event.attributes:
            self._add("noted", event.name, event.attributes, event)

    def _add_row(self, query: DbQuery, row: dict[str, Any]) -> None:
        own_table, identities = query.table, {}
        for label, cell in row.items():
            table, column = _split_label(own_table, label)
            if table not in identities:
                identities[table] = repr(row_identity(query, row, table) or query.params or None)
            is_plain = not isinstance(cell, list | dict | str) or (isinstance(cell, str) and cell[:1] not in "{[")
            for path, value in ((column, cell),) if is_plain else walk(cell, column):
                if value != OMITTED:
                    observation = Observation(value, query, row)
                    for feature in _row_features(table, path, identities[table]):
                        self.values[feature].append(observation)

    def _add(self, origin: Origin, subject: str, recorded: Any, event: Event, root: str = "") -> None:
        for path, value in walk(recorded, root):
            if value != OMITTED:
                self.values[Feature(origin, subject, path)].append(Observation(value, event))


def features_of(run: Run) -> RunFeatures:
    return run.derived(RunFeatures)


def steps_of(run: Run) -> dict[str, list[Event]]:
    """Return the events of each step, by `step_key`."""
    return run.derived(_steps_of)


def _steps_of(run: Run) -> dict[str, list[Event]]:
    steps: dict[str, list[Event]] = {}
    for event in run.events:
        if step := step_key(event):
            steps.setdefault(step, []).append(event)
    return steps


def step_key(event: Event) -> str | None:
    """Return a text that is equal for the events of one step, in this run and in others, or None for no step."""
    if isinstance(event, Log) and (event.has(Log.line) or is_access_log(event)):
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


def is_access_log(record: Log) -> bool:
    """Whether a log record is a server's line for a request that it answered."""
    return _ACCESS_LOG.search(record.message) is not None


def own_headers(request: Event) -> dict[str, Any]:
    """Return a request's headers without those of transport and tracing."""
    headers = Http.request_headers.of(request)
    return {name: value for name, value in headers.items() if not _TRANSPORT_HEADER.fullmatch(name)}


def table_and_column(query: DbQuery, label: str) -> tuple[str, str]:
    """Split a label in a result row. The columns of a join's other tables are labelled `table.column`."""
    return _split_label(query.table, label)


@functools.lru_cache(maxsize=4096)
def _split_label(table: str, label: str) -> tuple[str, str]:
    qualified = re.fullmatch(r"(\w+)\.(\w+)", label)
    return (qualified[1], qualified[2]) if qualified else (table, label)


@functools.lru_cache(maxsize=16_384)
def _row_features(table: str, path: str, identity: str) -> tuple[Feature, Feature]:
    """Runs read much the same cells, so that most of a summary's features can be made once."""
    return Feature("read", table, path), Feature("row", table, path, identity)


def row_identity(query: DbQuery, row: dict[str, Any], table: str) -> dict[str, Any]:
    """Return the cells that tell a row from the others of a result: its primary key, or else its first column.

    The only row of a result, if it has no key, is known by the query's parameters. Nothing is returned for it.
    The part of a row that comes from a joined table is known by the first column of that table.
    """
    if joined := next((label for label in row if table != query.table and label.startswith(f"{table}.")), None):
        return {joined.partition(".")[2]: row[joined]}
    key = query.primary_key
    if key and all(column in row for column in key):
        return {column: row[column] for column in key}
    if len(query.rows) > 1 and row:
        first = next(iter(row))
        return {first: row[first]}
    return {}
