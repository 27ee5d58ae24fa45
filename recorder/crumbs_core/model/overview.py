"""A bundle's title and status, as lists show them. They are built event by event, so that the index can resume."""

import functools
import zlib
from dataclasses import dataclass, field
from typing import Any

from crumbs_core.model.event import Event, text_of
from crumbs_core.model.kinds import (
    DbQuery,
    ExceptionEvent,
    HttpClient,
    HttpServer,
    Log,
    Note,
    Process,
    Span,
    State,
    UiAction,
    Work,
)
from crumbs_core.model.naming import is_operation, message_shape, request_key, scope, served_key, step_name
from crumbs_core.model.people import DECLARED, UNKNOWN, person_in
from crumbs_core.model.repeats import input_digest, rerun_of, version_of
from crumbs_core.model.turns import UNFINISHED, turn_after

STATUSES = ("failed", "ok", "incomplete")

# The title, the error and the agent each come from the event of the lowest rank.
_UNRANKED = 9
_TITLE_OF_OPERATION, _TITLE_OF_OTHER = 0, 5
_TITLE_RANKS = {"span": 1, "ui.action": 2, "exception": 3, "message": 4, "deploy": 4}
_ERROR_UNCAUGHT, _ERROR_CAUGHT, _ERROR_OF_STEP, _ERROR_OF_OPERATION = range(4)
_AGENT_OF_ROOT, _AGENT_OF_SPAN, _AGENT_OF_CALL = range(3)

_LOOSE_ERROR_SECONDS = 5
_MAX_FAILED_ATTEMPTS = 50
_MAX_SERVICES = 200
_MAX_ENVIRONMENTS = 20
_MAX_TEXT = 300


@dataclass
class Overview:
    """The index stores this as JSON, so its fields hold only JSON values."""

    events: int = 0
    started: float = 0.0
    ended: float = 0.0
    head: int = 0
    """The seq of the event that gives the title: the outermost operation that failed, else the outermost."""
    name: str = ""
    operation: str = ""
    service: str | None = None
    services: list[str] = field(default_factory=list)
    head_environment: str | None = None
    host: str | None = None
    container: str | None = None
    """These three are the head's own."""
    environments: list[str] = field(default_factory=list)
    """Those that the bundle's operations name. If they name none, those that its other events do, such as a page's."""
    environments_of_operations: bool = False
    session: str | None = None
    agent: str | None = None
    project: str | None = None
    tags: list[str] = field(default_factory=list)
    error: str = ""
    """The most informative error, in a few words."""
    error_shape: str = ""
    unfinished: list[str] = field(default_factory=list)
    operation_passed: bool = False
    """An operation ended well, so an error inside it does not fail the bundle."""
    first_failure: float | None = None
    head_rank: list[float] = field(default_factory=lambda: [_UNRANKED])
    error_rank: int = _UNRANKED
    agent_rank: int = _UNRANKED
    imported: bool = False
    conversation: bool = False
    """The bundle has an agent's steps, whether or not the agent was named."""
    failed_attempts: dict[str, float] = field(default_factory=dict)
    """When each failed turn of an agent began, by the id of its first attempt, and each failed request that another
    service made, by its `served_key`. A retry that succeeds removes it."""
    head_if_retried: list[Any] = field(default_factory=lambda: [[_UNRANKED], 0, None, "", "", None, None, None])
    """What `_set_head` takes, for the head that the bundle has once those requests have been retried."""
    last_turn: str | None = None
    """For a coding run, the state from `turn_after`. The run's root span is stored once, and misses later turns."""
    failed_request: str | None = None
    """The `request_key` of every failure so far, if they are all attempts at one request; else it is empty."""
    passed_test: bool = False
    """The bundle is about a test that passed, which may have provoked the failures inside it."""
    has_failed_test: bool = False
    abandoned: int | None = None
    """The seq of a request that gives the title, if its client left before the reply was complete."""
    input: str = ""
    """The `input_digest` of the head if that is an operation, or of the one test that failed in a report."""
    failed_tests: int = 0
    version: list[str] = field(default_factory=list)
    """The `version_of` the head."""
    url: str = ""
    blocks: int = 0
    """A digest of the blocks that the head ran, if it was traced."""
    person: str = ""
    person_rank: int = UNKNOWN
    rerun_of: str | None = None
    """The bundle that this one is a rerun of."""
    has_gap: bool = False
    missing: int = 0
    """How many events the ledger records beyond those that can be read."""

    @property
    def whole(self) -> bool:
        """Whether nothing is known to be lost."""
        return self.events > 0 and not self.has_gap and not self.missing

    @property
    def environment(self) -> str | None:
        """The head's environment or, if its service names none, the first that the bundle has."""
        return self.head_environment or next(iter(self.environments), None)

    @property
    def release(self) -> str | None:
        return self.version[2] or None if self.version else None

    @property
    def status(self) -> str:
        """One of `STATUSES`."""
        if self.first_failure is not None or self.failed_attempts:
            return "failed"
        if self.error and not self.operation_passed and not self.unfinished:
            return "failed"
        ended = not self.unfinished and self.last_turn not in UNFINISHED and self.abandoned != self.head
        return "ok" if self.whole and ended else "incomplete"

    @property
    def title(self) -> str:
        """The name and the error. It is recorded text, and is not quoted."""
        if not self.events:
            return "no events"
        return f"{self.name}: {self.error}" if self.status == "failed" and self.error not in self.name else self.name

    @property
    def failed_at(self) -> float | None:
        """When the work that failed began, which puts a request after the command that ran it.

        Errors outside any operation are dated a little earlier: they are often a server's report on a failed request.
        """
        times = [time for time in (self.first_failure, *self.failed_attempts.values()) if time is not None]
        if not times and self.status == "failed":
            return self.started - _LOOSE_ERROR_SECONDS
        return min(times, default=None)

    @property
    def signature(self) -> str | None:
        """Equal for repeats of one failure in one environment. Reruns repeat only each other."""
        if self.status != "failed":
            return None
        rerun = f"|{self.rerun_of}" if self.rerun_of else ""
        return f"{scope(self.service, self.environment)}|{self.operation}|{self.error_shape}{rerun}"

    @property
    def twins(self) -> str:
        """Equal for the runs of one operation in one environment."""
        return _twins(self.service, self.environment, self.operation)

    @property
    def code_path(self) -> str | None:
        """For a run that passed: its twins, its version, and its blocks or else its number of events."""
        if self.status != "ok" or self.rerun_of or self.conversation:
            return None
        return f"{self.twins} {_version_digest(*self.version)} {self.blocks or self.events}"

    def shares_environment(self, other: "Overview") -> bool:
        """Keys keep apart the services that name their environment. This does so for one that is called by those."""
        return not (self.environments and other.environments) or not {*self.environments}.isdisjoint(other.environments)

    def add(self, event: Event) -> None:
        """Take in the next stored event."""
        self.events += 1
        if isinstance(event, Note):
            self.rerun_of = self.rerun_of or rerun_of(event)
            self.version = [] if event.edited_since_start else self.version
            self.tags = sorted({*self.tags, event.tag} - {"", event.untag})
            if self.events > 1:  # it was added afterwards, and says nothing about the run
                return
        self._add_labels(event)
        # A query stays open until its rows are fetched, which the application may never do.
        if event.open and not isinstance(event, DbQuery):
            self.unfinished.append(event.id)
        elif event.id in self.unfinished:
            self.unfinished.remove(event.id)
        operation, failed = is_operation(event), event.failed
        if event.kind == "test":
            self._consider_test(event)
        elif self.passed_test:
            failed = False
        kind_rank = _TITLE_OF_OPERATION if operation else _TITLE_RANKS.get(event.kind, _TITLE_OF_OTHER)
        if kind_rank <= self.head_rank[0] or kind_rank <= self.head_if_retried[0][0]:
            self._consider_head(event, kind_rank, failed)
        if operation or event.seq == self.head:
            self._consider_origin(event, operation)
        if self.person_rank != DECLARED and (operation or event.kind in ("db.query", "exception")):
            rank, person = person_in(event)
            if rank < self.person_rank:
                self.person_rank, self.person = rank, person
        if "environment" in event.record:
            self._consider_environment(event, operation)
        if event.seq == self.head and HttpServer.disconnected.of(event):
            self.abandoned = event.seq
        if failed and not ExceptionEvent.in_page.of(event):  # a script's error does not decide a browser test
            self._consider_failure(event, operation)
            self._consider_error(event, operation)
        elif event.status == "ok":
            self.operation_passed = self.operation_passed or operation
            if self.failed_attempts or self.failed_request:
                self._consider_retry(event)
        if self.last_turn is not None:
            self._consider_turn(event, self.last_turn)
        elif Span.transcript.key in event.data and isinstance(event, Span):
            self.last_turn = ""

    def _add_labels(self, event: Event) -> None:
        """Note the times, names and flags by which bundles are filtered."""
        if event.ts < self.started or self.events == 1:
            self.started = event.ts
        if (end := event.end) > self.ended:
            self.ended = end
        if event.service and event.service not in self.services and len(self.services) < _MAX_SERVICES:
            self.services.append(event.service)
        if not self.session and "session" in event.record:
            self.session = event.session
        self.imported = self.imported or "imported" in event.data
        match event.kind:  # this runs for every event, and comparing strings is faster than `isinstance`
            case "gap":
                self.has_gap = True
            case "tool.call":
                self.conversation = True
            case "message" | "llm.call":
                self.conversation = True
                # Over OTLP a run's own span comes last, and the calls before it can only name their service.
                self._consider_agent(event, _AGENT_OF_CALL)
            case "span":
                self._consider_agent(event, _AGENT_OF_SPAN if event.parent else _AGENT_OF_ROOT)
                self.project = self.project or Work.project.of(event) or None
            case "process":
                self.project = self.project or Work.project.of(event) or None

    def _consider_origin(self, event: Event, operation: bool) -> None:
        """Note on which input and code the run took place."""
        if operation:
            self.rerun_of = self.rerun_of or rerun_of(event)
        if event.seq == self.head and isinstance(event, Work):
            self.version, self.url = version_of(event), HttpServer.url.of(event)[:_MAX_TEXT]
            self.blocks = zlib.crc32(text_of(event.record.get("blocks")).encode("utf-8", "replace"))
            if not self.failed_tests:
                self.input = input_digest(event) if operation else ""
        if event.kind == "test" and event.failed:
            self.failed_tests += 1
            self.input = input_digest(event) if self.failed_tests == 1 else ""

    def _consider_environment(self, event: Event, operation: bool) -> None:
        if not (name := event.environment) or (self.environments_of_operations and not operation):
            return
        if operation and not self.environments_of_operations:
            self.environments, self.environments_of_operations = [], True
        if name not in self.environments and len(self.environments) < _MAX_ENVIRONMENTS:
            self.environments.append(name)

    def _consider_test(self, test: Event) -> None:
        """Let a test that passed overrule what failed since it began."""
        self.has_failed_test = self.has_failed_test or test.failed
        if test.failed:
            self.passed_test = False
        elif test.status == "ok" and not (test.parent or self.has_failed_test) and test.ts <= self.started:
            self.passed_test, self.first_failure, self.failed_attempts = True, None, {}
            self.head_rank = [_UNRANKED]
            self._forget_error()

    def _consider_agent(self, event: Event, rank: int) -> None:
        if rank < self.agent_rank and (agent := Work.agent.of(event)):
            self.agent, self.agent_rank = agent, rank

    def _consider_head(self, event: Event, kind_rank: int, failed: bool) -> None:
        rank = [kind_rank, not (failed and kind_rank == _TITLE_OF_OPERATION), event.ts, event.open, bool(event.parent)]
        leads = rank < self.head_rank
        leads_if_retried = rank < self.head_if_retried[0] and not (failed and served_key(event))
        if leads or leads_if_retried:
            head: list[Any] = [rank, event.seq, event.service, *_names(event, kind_rank)]
            head += event.environment, event.host, event.container
            if leads:
                self._set_head(head)
            if leads_if_retried:
                self.head_if_retried = head

    def _set_head(self, head: list[Any]) -> None:
        self.head_rank, self.head, self.service, self.name, self.operation = head[:5]
        self.head_environment, self.host, self.container = head[5:]

    def _consider_failure(self, event: Event, operation: bool) -> None:
        """Note a failed event as an attempt that a retry may make good, or as a failure of the bundle."""
        request = request_key(event)
        self.failed_request = request if self.failed_request in (None, request) else ""
        is_turn = isinstance(event, Span) and event.has(Span.agent)
        attempt = (Span.retry_of.of(event) or event.id) if is_turn else served_key(event)
        if attempt and len(self.failed_attempts) < _MAX_FAILED_ATTEMPTS:
            self.failed_attempts.setdefault(attempt, event.ts)
        elif operation or _is_uncaught(event) or isinstance(event, UiAction):
            self.first_failure = min(self.first_failure or event.ts, event.ts)

    def _consider_error(self, event: Event, operation: bool) -> None:
        """Take a failed event's message as the bundle's error, unless a better one is known."""
        if isinstance(event, ExceptionEvent):
            rank = _ERROR_UNCAUGHT if _is_uncaught(event) else _ERROR_CAUGHT
        else:
            rank = _ERROR_OF_OPERATION if operation else _ERROR_OF_STEP
        message = _first_line(event.error or Log.message.of(event))
        if rank >= self.error_rank or (operation and not message):
            return
        self.error_rank = rank
        if isinstance(event, ExceptionEvent):
            self.error, self.error_shape = _exception_error(event, message)
        else:
            self.error = message or event.name[:_MAX_TEXT] or event.kind
            self.error_shape = message_shape(self.error)

    def _consider_retry(self, event: Event) -> None:
        """Forget the failure of an earlier attempt at the work that this event completed."""
        retried_turn = self.failed_attempts.pop(Span.retry_of.of(event), None) is not None
        retried_call = bool(self.failed_request) and self.failed_request == request_key(event)
        served = served_key(event) if (HttpServer.status_code.of(event) or 0) < 400 else ""
        retried_request = self.failed_attempts.get(served, event.ts) < event.ts
        if retried_request:
            del self.failed_attempts[served]
        if self.first_failure is not None or self.failed_attempts:
            return
        if retried_request:
            self._set_head(self.head_if_retried)
        if retried_turn or retried_call or retried_request:
            self._forget_error()

    def _consider_turn(self, event: Event, previous: str) -> None:
        """Let a coding run be failed for as long as its last turn is."""
        self.last_turn = turn_after(previous, event)
        if self.last_turn == "error" and isinstance(event, State) and event.outcome == "error" and not self.unfinished:
            self.first_failure, self.error_rank = event.ts, _ERROR_OF_OPERATION
            self.error = _first_line(event.reason) or "the last turn failed"
            self.error_shape = message_shape(self.error)
        elif previous == "error" and self.last_turn != "error":
            self.first_failure, self.failed_attempts = None, {}
            self._forget_error()

    def _forget_error(self) -> None:
        self.error, self.error_shape, self.error_rank, self.failed_request = "", "", _UNRANKED, None


@functools.lru_cache(maxsize=64)
def _version_digest(*version: str) -> str:
    return _digest(list(version))


@functools.lru_cache(maxsize=1024)
def _twins(service: str | None, environment: str | None, operation: str) -> str:
    return _digest(scope(service, environment), operation)


def _digest(*values: object) -> str:
    return f"{zlib.crc32(ascii(values).encode()):08x}"


def _is_uncaught(event: Event) -> bool:
    return isinstance(event, ExceptionEvent) and not (event.handled or event.propagated)


def _first_line(text: str) -> str:
    return text.strip()[:_MAX_TEXT].partition("\n")[0]


def _exception_error(exception: ExceptionEvent, message: str) -> tuple[str, str]:
    """Return an exception as a bundle's error, and a text that is equal for its repeats."""
    kind, frames = exception.type or exception.name, exception.own_frames
    origin = message_shape(message)
    for frame in frames[:1]:  # an edit further up changes a line's number, but not its text
        origin = f"{frame.file} {frame.function} {frame.source.strip() or frame.line}"
    return f"{kind}: {message}".removesuffix(": ")[:_MAX_TEXT], f"{kind} {origin}"[: 2 * _MAX_TEXT]


def _names(head: Event, kind_rank: int) -> tuple[str, str]:
    """Return the name and the operation of a bundle with this head."""
    if kind_rank == _TITLE_OF_OTHER and not isinstance(head, HttpClient):
        return "events outside any request", "events outside any request"
    name, operation = head.name[:_MAX_TEXT], step_name(head)[:_MAX_TEXT]
    if isinstance(head, HttpServer) and head.disconnected:
        return f"{name} -> client disconnected", f"{operation} -> client disconnected"
    if isinstance(head, HttpServer) and (code := head.status_code):
        outcome = f" -> {code:.0f}, cut off" if head.cut_off else f" -> {code:.0f}"
        return name + outcome, operation + outcome
    if isinstance(head, Process) and head.exit_code:
        return f"{name} -> exit {head.exit_code:.0f}", operation
    return name, operation
