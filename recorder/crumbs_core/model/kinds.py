"""The kinds of event, each as a typed view of its `data`. The documented JSON Schema is generated from them.

The views describe and do not filter: every field is optional, and `data` keeps any other key that a user logged.
"""

from typing import Any

from crumbs_core.model.event import Event
from crumbs_core.model.fields import Flag, Number, Object, Objects, Text, Texts, Value, View, Views

_ERROR_LEVELS = ("error", "critical", "fatal")
_STRING = {"type": "string"}
_STRINGS = {"type": "array", "items": _STRING}


class Work(Event):
    """Timed work that other events happen inside."""

    agent = Text("The AI agent whose run this is.")
    project = Text("The folder in which the work was done.")
    commit = Text("The commit that was running.")
    dirty = Text("A digest of the changes that were not committed, if there were any.")
    release = Text()
    rerun_of = Text("The bundle for which `crumbs rerun` started this work.")
    code = Object("For each of the application's files, the functions that ran.", values=_STRINGS)
    thinned = Text("What a busy process did not keep of a passing run that was like earlier ones.")
    settings = Object("The constants, configuration values and environment variables that this code names.")
    variables = Object("In Node, the environment variables that any of the process's own code names.")
    paused_ms = Number("In long work, the time in which its thread waited for a core or its process stood still.")
    warm_up_ms = Number("In long work during which modules were first imported, the CPU time of its process.")


class UiAction(Event):
    """Something that a person did in a page. `name` says it in words."""

    KIND = "ui.action"
    action = Text("Such as click, submit, navigate, flag or report.")
    target = Text()
    text = Text()
    url = Text()
    output = Text("What a browser test's tool logged during the action.")
    expected = Text("What a browser test's assertion expected.")
    seen = Text("What a browser test read from the page, or what its assertion found there.")


class UiChange(Event):
    """What changed on the page after an action, which is its parent."""

    KIND = "ui.change"
    text = Text("One line. It names elements by their selectors, and quotes only text that is not masked.")


class UiRecording(Event):
    """What the page showed. Its attachment is a recording of the page, or a browser test's screenshots."""

    KIND = "ui.recording"
    url = Text()
    from_ms = Number("When the recording begins, counted from this event's time. It is negative if that is earlier.")
    until_ms = Number("When it ends, counted in the same way.")
    not_recorded = Text("Why there is no recording.")
    lacks = Text("What the recording does not show.")


class Http(Event):
    """A request and its response. A kind of the user's own that starts with `http.` is read as this."""

    method = Text()
    url = Text("With its query. A server's starts at the path.")
    status_code = Number()
    request_headers = Object("Names are in lower case.", values=_STRING)
    request_body = Value(
        "Parsed if it is JSON or a form; else text. What is cut or binary has a marker in angle brackets."
    )
    request_size = Number()
    response_headers = Object(values=_STRING)
    response_body = Value()
    response_size = Number()

    def _data_shows_failure(self) -> bool:
        return (self.status_code or 0) >= 500


class HttpServer(Http, Work):
    """A request that was served. `name` is the method and the route, or the path where no route is known."""

    KIND = "http.server"
    route = Text()
    disconnected = Flag(
        "True if the client left before the reply was complete, or a WebSocket ended without a proper close."
    )
    first_of = Text("On a long request: `process` if its process had served none before, or `route` if none like it.")
    cut_off = Flag("True if the application began the reply and did not complete it.")
    failed_after_reply = Flag("True if the reply was complete, and an exception then ended the request.")
    close_code = Number(
        "Of a WebSocket, whose `method` is WEBSOCKET and whose bodies are its last message in each direction."
    )
    messages_received = Number()
    messages_sent = Number()
    span_ids = Texts(
        "The program's own OpenTelemetry spans in this request. The recorder has them, so no further copy is stored."
    )


class HttpClient(Http):
    """A request that was sent. `name` is the method and the URL without its query."""

    KIND = "http.client"
    api = Text("For a call through AWS's SDK, the service. The bodies are then the call's parameters and its result.")
    operation = Text("The operation of that service, such as PutObject. `name` is both, and `url` the endpoint.")


class DbEvent(Event):
    """What a statement and a changed row have in common."""

    database = Text("Which database, such as `host:port/name` or a file. Rows are the same only where this is equal.")
    schema = Text("The schema of `table`.")
    table = Text()
    operation = Text(
        "SELECT, INSERT, UPDATE, DELETE, COMMIT, ROLLBACK and so on. "
        "For a row, what happened to it, whatever the statement was called: INSERT, UPDATE or DELETE."
    )


class DbQuery(DbEvent):
    """One statement, commit or rollback. `name` is its operation and table."""

    KIND = "db.query"
    system = Text()
    endpoint = Text(
        "The `host:port/name` at which the database was reached, where `database` is the id that its server gave."
    )
    statement = Text()
    params = Value("For `executemany`, the first few sets.")
    primary_key = Texts("The columns of the table's key.")
    row_count = Number("The rows that a write changed, or that the application fetched.")
    rows = Objects("The first rows that were fetched.")
    columns = Texts("For an INSERT that does not name its columns, those of its table.")
    table_columns = Object(
        "For a script, the columns of each table that it fills without naming them.", values=_STRINGS
    )
    folded = Number("This event stands for so many further successful runs of a statement that repeated very often.")
    in_transaction = Flag("On a write: true if it needs a later commit to last.")
    no_images = Text("Why some or all of a write's rows have no `db.row` event.")
    rolled_back = Texts("On a rollback, the ids of the writes that it undid.")
    reason = Text("On a rollback that the application did not ask for, what caused it.")


class DbRow(DbEvent):
    """One row that a write changed. Its parent is the `db.query`."""

    KIND = "db.row"
    key = Object()
    before = Object()
    after = Object()


class Cache(Event):
    """What one command did to one key of a cache or of Redis. `name` is the command and the key without its ids."""

    KIND = "cache"
    system = Text("Such as redis, memcached or locmem.")
    store = Text("Which cache, such as `host:port/number`. Entries are the same only where this is equal.")
    command = Text("In the library's words, such as SETEX or get_many.")
    operation = Text(
        "`set` replaces a value, and `change` alters it in place, as INCR does. `clear` deletes many entries.",
        choices=("get", "set", "change", "delete", "clear", "other"),
    )
    key = Text("A part of it that may be a credential, such as a session's id, is masked as `<token:...>`.")
    hit = Flag("On a `get`: whether there was an entry.")
    value = Value("What was read or written, for a hash by field. JSON is parsed, and binary data is only its size.")
    size = Number("The length of the value in bytes, where it is known.")
    digest = Text("A keyed digest that is equal for equal values. A value that holds a secret has none.")
    ttl = Value("On a write: the seconds for which the entry is to last.", schema={"type": "number"})
    applied = Flag("False if a conditional write changed nothing, or there was nothing to delete.")
    arguments = Value("What else the command was given.")
    result = Value("The reply, where the other fields do not give it.")
    batch = Text("The id of the first event of the same round trip: a pipeline, or a command with several keys.")
    folded = Number("This event stands for so many further keys or commands, which were not recorded.")


class Frame(View):
    """One frame of a stack."""

    file = Text("Relative to the project, for a file within it.")
    line = Number()
    column = Number("From 1, for JavaScript.")
    function = Text()
    source = Text()
    in_app = Flag()
    locals = Object()
    built = Text("For a frame that a source map has placed, its place in the built file, as `path:line:column`.")
    unmapped = Text("Why a frame of a built file was not mapped, as in `has no source map`.")


class Thrown(View):
    """What an exception and the exceptions in its chain have in common."""

    type = Text()
    message = Text()
    frames = Views(Frame, "The outermost first.")
    stacktrace = Text("The stack as text, where the source gives it so.")
    notes = Texts("What was added to the exception with `add_note`.")

    @property
    def own_frames(self) -> list[Frame]:
        """The frames in the application's own code, the innermost first. If there are none, all frames."""
        frames = self.frames[::-1]
        return [frame for frame in frames if frame.in_app] or frames


class Chained(Thrown):
    """An exception that led to another, or a member of an exception group."""

    relation = Text(choices=("cause", "context", "member"))


class ExceptionEvent(Event, Thrown):
    """An exception. `name` is its type."""

    KIND = "exception"
    handled = Flag("True if the application caught it, false if it ended the request, run or thread.")
    propagated = Flag(
        "In place of `handled`: it left a span, and the status of the work around that span tells the rest."
    )
    in_page = Flag("A script of the page threw it during a browser test.")
    in_greenlet = Flag("It ended a greenlet.")
    chain = Views(Chained, "The exceptions that led to this one, the nearest first, and the members of a group.")

    def _data_shows_failure(self) -> bool:
        return True


class Log(Event):
    """A log record or a line of text. `name` is the logger or stream."""

    KIND = "log"
    level = Text("debug, info, warning, error or critical.")
    message = Text()
    exception = Text("The type of the exception that was logged with the record.")
    line = Number("In an imported log or a command's output, the number of the line on which it begins, from 1.")
    source = Text("In an imported log, the service, unit or provider that a collector or an export names.")
    default_level = Flag(
        "True if a collector gave it this level only because it gives that to all of a program's output."
    )
    red = Flag("The line was printed in red.")

    def _data_shows_failure(self) -> bool:
        return self.level.lower() in _ERROR_LEVELS


class Span(Work):
    """Any other piece of work."""

    KIND = "span"
    task = Text("The name of the background task that this runs.")
    arguments = Value("What the task or function was called with.")
    retry_of = Text("The id of the first attempt at the same turn of an agent, which failed.")
    tools = Object("The JSON Schema of each tool that the agent was offered, by name.")
    set_up = Flag("A browser test's hook or fixture.")
    output = Text("What a browser test's tool logged during the step.")
    transcript = Text("For a coding agent's run, the file that it was imported from.")
    run_id = Text("The coding agent's own id for the run.")
    subagent_of = Text("The `run_id` of the run that started this one.")
    branch = Text("The git branch on which a coding agent's run began.")
    base_commit = Text("The commit on which a coding agent's run began.")

    @property
    def is_scaffolding(self) -> bool:
        """Whether the span only arranges a browser's recording or test, and is no work of the application."""
        return bool(self.set_up) or self.imported in ("har", "playwright")


class Process(Work):
    """A command that was run."""

    KIND = "process"
    command = Text()
    exit_code = Number()


class Test(Work):
    """One test case. `name` is its full name."""

    KIND = "test"
    outcome = Text("passed, failed, error or skipped.")
    file = Text("The test's file from the project's root. For pytest it is there only if the name starts further down.")
    message = Text()
    stacktrace = Text("The report of the failure, as text.")
    output = Text()
    retries = Texts("The failure message of each earlier attempt.")
    body_from_ms = Number("How long after its start the test's fixtures and `setUp` were done.")
    body_until_ms = Number("How long after its start the teardown of its fixtures began.")


class Deploy(Work):
    """A service runs other code than when it was last seen."""

    KIND = "deploy"
    previous_commit = Text()
    previous_dirty = Text()
    previous_release = Text()
    subject = Text("The first line of the commit's message.")
    files = Texts("The files with changes that were not committed.")
    diff = Text("Those changes, as a unified diff.")


class Message(Event):
    """A turn in a conversation. `name` is the speaker."""

    KIND = "message"
    role = Text()
    text = Text()
    index = Number("In a list of chat messages, the position, from 0.")


class LlmCall(Event):
    """A call to a language model."""

    KIND = "llm.call"
    provider = Text()
    model = Text()
    prompt_version = Value()
    input_tokens = Number()
    output_tokens = Number()
    finish_reason = Text()
    finish_detail = Text("The vendor's explanation of a refusal.")
    refusal = Flag("The model refused, whatever `finish_reason` says.")
    retry_of = Text("The id of the attempt before this one, for a retry or a fallback.")
    continues = Text("The id of an earlier `llm.call` for the same reply. This event only adds to it.")
    tools = Object("The JSON Schema of each tool on offer, by name. Recorded only when the tools change.")
    context = Object(
        "What the model was sent: the first `kept` events of the context of the call `base`, then the ids in `added`."
    )
    unrecorded_context = Flag("The vendor gave the model earlier messages that the bundle does not hold.")


class ToolCall(Event):
    """An agent calls a tool. `name` is the tool."""

    KIND = "tool.call"
    arguments = Value()
    category = Text("For a coding agent, what the tool does, such as read, edit, command or plan.")
    command = Text("The shell command that it runs.")
    path = Text("The file that it reads or edits.")
    cwd = Text("The folder in which the command runs, if that is not the project.")


class ToolResult(Event):
    """What a tool gave back. Its parent is the call, and its status is the call's outcome."""

    KIND = "tool.result"
    output = Value()
    partial = Flag("The model got more than `output`, as from a vendor's web search.")
    exit_code = Number()
    subagent = Text("The bundle of the run that the call started.")


class FileEdit(Event):
    """A change to a file. None is written for an edit that failed or was denied."""

    KIND = "file.edit"
    path = Text()
    change = Text("create, update, delete or move.")
    before = Text()
    after = Text()
    start_line = Number("The line on which `after` begins, from 1.")
    old_path = Text("Where a moved file was.")
    whole_file = Flag("`after` is the whole file.")
    fragment = Flag("`before` and `after` may begin or end within a line.")
    via = Text("`shell` if a command made the change.")
    observed = Flag("It comes from comparing the checkout before and after a command, not from the command's text.")
    shared = Flag("Another command ran in the checkout at the same time, and may have made the change.")
    partial = Flag("The transcript lacks some or all of the changed lines.")


class Retrieval(Event):
    """Documents that were looked up for an agent."""

    KIND = "retrieval"
    query = Text()
    documents = Value(schema={"type": "array"})


class Decision(Event):
    """An approval, override, escalation or other choice."""

    KIND = "decision"
    outcome = Text()
    by = Text()


class State(Event):
    """Values that the application logged as its state. The fields are those of a coding agent's run."""

    KIND = "state"
    outcome = Text("For `turn ended`, how it ended.")
    reason = Text("For `turn ended` and `retry`, what went wrong.")
    branch = Text("For `branch`, the git branch from here on.")
    text = Text("For `plan`, the plan as prose.")
    steps = Objects("For `plan`, the plan as a list.")


class Note(Event):
    """A remark or a tag that was added to a bundle."""

    KIND = "note"
    text = Text()
    tag = Text("A tag that the bundle has from here on.")
    untag = Text("A tag that it no longer has.")
    rerun_of = Text("On the verdict of `crumbs rerun`, the bundle that was run again.")
    passed_input = Text("If that rerun passed, a digest of the input that it repeated.")
    failed_input = Text("The same, if it failed.")
    edited_since_start = Flag("The checkout was edited after that rerun's server started, so its code is not known.")


class Attached(Event):
    """A value that the application attached. The envelope's `attachment` names it, as it can for any kind."""

    KIND = "attachment"


class Gap(Event):
    """Something was lost here."""

    KIND = "gap"
    reason = Text()
    lost = Number("The number of events, where it is known.")


KINDS: dict[str, type[Event]] = {
    view.KIND: view
    for view in (
        *(UiAction, HttpServer, HttpClient, DbQuery, DbRow, Cache, ExceptionEvent, Log, Span),
        *(UiChange, UiRecording),
        *(Process, Test, Deploy),
        *(Message, LlmCall, ToolCall, ToolResult, FileEdit, Retrieval, Decision, State),
        *(Note, Attached, Gap),
    )
}


def parse_event(record: dict[str, Any]) -> Event:
    """Return a stored record as the view of its kind. Raises ValueError for a record that is not an event."""
    kind = record.get("kind")
    if type(kind) is not str:
        raise ValueError("not an event")
    view = KINDS.get(kind) or (Http if kind.startswith("http.") else Event)
    return view(record)
