"""The event model, from which the documented JSON Schema is generated.

The models describe; they do not filter. Every field of `data` is optional and other fields are allowed, so that any
dictionary that a user logs is kept as given.
"""

import json
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import models_json_schema

from crumbs_core.model.draft import Status
from crumbs_core.model.lines import FORMAT_VERSION


class Open(BaseModel):
    model_config = ConfigDict(extra="allow", use_attribute_docstrings=True)


class Located(Open):
    caller: str | None = None
    """The application's line that did this, as `path:line`."""


class Work(Open):
    agent: str | None = None
    """The AI agent whose run this is."""
    project: str | None = None
    """The folder in which the work was done."""
    commit: str | None = None
    """The commit that was running."""
    dirty: str | None = None
    """A digest of the changes that were not committed, if there were any."""
    release: str | None = None
    code: dict[str, list[str]] | None = None
    """For each of the application's files, the functions that ran."""
    settings: dict[str, Any] | None = None
    """The constants, configuration values and environment variables that this code names."""
    attributes: dict[str, Any] | None = None
    """What the source gave that has no field of its own."""


class UiAction(Open):
    """Something that a person did in a page. `name` says it in words."""

    action: str | None = None
    """Such as click, submit, navigate or flag."""
    target: str | None = None
    text: str | None = None
    url: str | None = None


class Http(Open):
    method: str | None = None
    url: str | None = None
    """With its query. A server's starts at the path."""
    status_code: int | None = None
    request_headers: dict[str, str] | None = None
    """Names are in lower case."""
    request_body: Any = None
    """Parsed if it is JSON or a form; else text. What is cut or binary has a marker in angle brackets."""
    request_size: int | None = None
    response_headers: dict[str, str] | None = None
    response_body: Any = None
    response_size: int | None = None
    error: str | None = None
    """Why there was no reply, or no whole one."""


class HttpServer(Http, Work):
    """A request that was served. `name` is the method and the route, or the path where no route is known."""

    route: str | None = None
    disconnected: bool | None = None
    """True if the client left before the reply was complete, or a WebSocket ended without a proper close."""
    close_code: int | None = None
    """Of a WebSocket, whose `method` is WEBSOCKET and whose bodies are its last message in each direction."""
    messages_received: int | None = None
    messages_sent: int | None = None
    span_ids: list[str] | None = None
    """The program's own OpenTelemetry spans in this request. The recorder has them, so no further copy is stored."""


class HttpClient(Http, Located):
    """A request that was sent. `name` is the method and the URL without its query."""


class DbQuery(Located):
    """One statement, commit or rollback. `name` is its operation and table."""

    system: str | None = None
    database: str | None = None
    """Which database, such as `host:port/name` or a file. Rows are the same row only where this is equal."""
    schema_: str | None = Field(None, alias="schema")
    """The schema of `table`."""
    endpoint: str | None = None
    """The `host:port/name` at which the database was reached, where `database` is the id that its server gave."""
    statement: str | None = None
    params: Any = None
    """For `executemany`, the first few sets."""
    operation: str | None = None
    """SELECT, INSERT, UPDATE, DELETE, COMMIT, ROLLBACK and so on."""
    table: str | None = None
    primary_key: list[str] | None = None
    """The columns of that table's key."""
    row_count: int | None = None
    """The rows that a write changed, or that the application fetched."""
    rows: list[dict[str, Any]] | None = None
    """The first rows that were fetched."""
    columns: list[str] | None = None
    """For an INSERT that does not name its columns, those of its table."""
    table_columns: dict[str, list[str]] | None = None
    """For a script, the columns of each table that it fills without naming them."""
    folded: int | None = None
    """This one event stands for so many further successful runs of a statement that had repeated very often."""
    in_transaction: bool | None = None
    """On a write: true if it needs a later commit to last."""
    no_images: str | None = None
    """Why some or all of a write's rows have no `db.row` event."""
    rolled_back: list[str] | None = None
    """On a rollback, the ids of the writes that it undid."""
    reason: str | None = None
    """On a rollback that the application did not ask for, what caused it."""
    error: str | None = None


class DbRow(Open):
    """One row that a write changed. Its parent is the `db.query`."""

    database: str | None = None
    schema_: str | None = Field(None, alias="schema")
    table: str | None = None
    operation: str | None = None
    """What happened to the row, whatever the statement was called: INSERT, UPDATE or DELETE."""
    key: dict[str, Any] | None = None
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None


class Frame(Open):
    file: str | None = None
    """Relative to the project, for a file within it."""
    line: int | None = None
    function: str | None = None
    source: str | None = None
    in_app: bool | None = None
    locals: dict[str, Any] | None = None


class Thrown(Open):
    type: str | None = None
    message: str | None = None
    frames: list[Frame] | None = None
    """The outermost first."""
    stacktrace: str | None = None
    """The stack as text, where the source gives it so."""


class Chained(Thrown):
    relation: Literal["cause", "context", "member"] | None = None


class ExceptionData(Thrown):
    """An exception. `name` is its type."""

    handled: bool | None = None
    """True if the application caught it, false if it ended the request, run or thread."""
    propagated: bool | None = None
    """In place of `handled`: it left a span, and the status of the work around that span tells the rest."""
    chain: list[Chained] | None = None
    """The exceptions that led to this one, the nearest first, and the members of a group."""


class Log(Located):
    """A log record or a line of text. `name` is the logger or stream."""

    level: str | None = None
    """debug, info, warning, error or critical."""
    message: str | None = None
    line: int | None = None
    """In an imported log or a command's output, the number of the line on which it begins, from 1."""
    source: str | None = None
    """In an imported log, the service, unit or provider that a collector or an export names."""
    default_level: bool | None = None
    """True if a collector gave it this level only because it gives that to all of a program's output."""
    attributes: dict[str, Any] | None = None


class Span(Work):
    """Any other piece of work."""

    retry_of: str | None = None
    """The id of the first attempt at the same turn of an agent, which failed."""


class Process(Work):
    """A command that was run."""

    command: str | None = None
    exit_code: int | None = None


class Test(Work):
    """One test case. `name` is its full name."""

    outcome: str | None = None
    """passed, failed, error or skipped."""
    message: str | None = None
    output: str | None = None


class Deploy(Work):
    """A service runs other code than when it was last seen."""

    previous_commit: str | None = None


class Message(Open):
    """A turn in a conversation. `name` is the speaker."""

    role: str | None = None
    text: str | None = None
    index: int | None = None
    """In a list of chat messages, the position, from 0."""


class LlmCall(Open):
    """A call to a language model."""

    provider: str | None = None
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    finish_reason: str | None = None
    finish_detail: str | None = None
    """The vendor's explanation of a refusal."""
    retry_of: str | None = None
    """The id of the attempt before this one, for a retry or a fallback."""
    unrecorded_context: bool | None = None
    """The vendor gave the model earlier messages that the bundle does not hold."""


class ToolCall(Open):
    """An agent calls a tool. `name` is the tool."""

    arguments: Any = None


class ToolResult(Open):
    """What a tool gave back. Its parent is the call, and its status is the call's outcome."""

    output: Any = None
    partial: bool | None = None
    """The model got more than `output`, as from a vendor's web search."""
    exit_code: int | None = None


class FileEdit(Open):
    """A change to a file. None is written for an edit that failed or was denied."""

    path: str | None = None
    before: str | None = None
    after: str | None = None


class Retrieval(Open):
    """Documents that were looked up for an agent."""

    query: str | None = None
    documents: list[Any] | None = None


class Decision(Open):
    """An approval, override, escalation or other choice."""

    outcome: str | None = None
    by: str | None = None


class State(Open):
    """Values that the application logged as its state."""


class Note(Open):
    """A remark or a tag that was added to a bundle."""

    text: str | None = None
    tag: str | None = None
    """A tag that the bundle has from here on."""
    untag: str | None = None
    """A tag that it no longer has."""


class Gap(Open):
    """Something was lost here."""

    reason: str | None = None
    lost: int | None = None
    """The number of events, where it is known."""


KINDS: dict[str, type[Open]] = {
    "ui.action": UiAction,
    "http.server": HttpServer,
    "http.client": HttpClient,
    "db.query": DbQuery,
    "db.row": DbRow,
    "exception": ExceptionData,
    "log": Log,
    "span": Span,
    "process": Process,
    "test": Test,
    "deploy": Deploy,
    "message": Message,
    "llm.call": LlmCall,
    "tool.call": ToolCall,
    "tool.result": ToolResult,
    "file.edit": FileEdit,
    "retrieval": Retrieval,
    "decision": Decision,
    "state": State,
    "note": Note,
    "gap": Gap,
}


class Link(Open):
    cid: str
    id: str


class Event(Open):
    """One line of a bundle."""

    v: int = Field(ge=1, le=FORMAT_VERSION)
    cid: str = Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,99}$")
    seq: int = Field(ge=1)
    id: str
    ts: str = Field(json_schema_extra={"format": "date-time"})
    ts_inferred: bool = False
    kind: str = Field(examples=list(KINDS))
    name: str
    data: dict[str, Any]
    """Crumbs fills it as `x-kinds` says for this kind. What a user logs is kept as given."""
    parent: str | None = None
    links: list[Link] | None = None
    phase: Literal["start"] | None = None
    session: str | None = None
    service: str | None = None
    status: Status | None = None
    duration_ms: float | None = None
    alias: str | None = None
    hash: str = Field(pattern=r"^[0-9a-f]{64}$")


def event_schema() -> dict[str, Any]:
    """The JSON Schema of a line, with the schema of each kind's `data` under `x-kinds`."""
    models: list[type[BaseModel]] = [Event, *KINDS.values()]
    references, schema = models_json_schema([(model, "validation") for model in models])
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema["$defs"].pop("Event"),
        "x-kinds": {kind: references[model, "validation"] for kind, model in KINDS.items()},
        **schema,
    }


if __name__ == "__main__":
    print(json.dumps(event_schema(), indent=1))
