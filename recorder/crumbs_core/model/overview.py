"""What a list says of a bundle. It is built event by event, so the index can carry on where it stopped."""

from dataclasses import dataclass, field
from typing import Any

from crumbs_core.model.event import Event, text_of
from crumbs_core.model.naming import is_operation, message_shape, own_frames, request_key, served_key, step_name
from crumbs_core.model.turns import UNFINISHED, turn_after

STATUSES = ("failed", "ok", "incomplete")
_TITLE_KINDS = {"span": 1, "ui.action": 2, "exception": 3, "message": 4, "deploy": 4}
_LOOSE_ERROR_SECONDS = 5
_MOST_FAILED_ATTEMPTS = 50


@dataclass
class Overview:
    """Holds only JSON values."""

    events: int = 0
    started: float = 0.0
    ended: float = 0.0
    head: int = 0
    """The seq of the event that gives the title: the outermost operation that failed, else the outermost."""
    name: str = ""
    operation: str = ""
    service: str | None = None
    services: list[str] = field(default_factory=list)
    session: str | None = None
    agent: str | None = None
    project: str | None = None
    tags: list[str] = field(default_factory=list)
    error: str = ""
    """The most telling error, in a few words."""
    error_shape: str = ""
    unfinished: list[str] = field(default_factory=list)
    vouched: bool = False
    """An operation ended well, so an error inside it did not fail it."""
    first_failure: float | None = None
    head_rank: list[float] = field(default_factory=lambda: [9.0])
    error_rank: int = 9
    agent_rank: int = 9
    imported: bool = False
    conversation: bool = False
    """It has an agent's steps, whether or not the agent was named."""
    failed_attempts: dict[str, float] = field(default_factory=dict)
    """When each failed turn of an agent began, by the id of its first attempt, and each failed request that another
    service made, by its `served_key`. A retry that succeeds removes it."""
    head_if_retried: list[Any] = field(default_factory=lambda: [[9.0], 0, None, "", ""])
    """The rank, seq, service, name and operation that the head has once those requests have been retried."""
    last_turn: str | None = None
    """Of a coding run, the state that `turn_after` gives. Its root is stored once, and knows no later turn."""
    failed_request: str | None = None
    """The `request_key` of every failure so far, if they are all attempts at one request; else it is empty."""
    has_gap: bool = False
    missing: int = 0
    """How many events the ledger records beyond those that can be read."""

    @property
    def whole(self) -> bool:
        """Whether nothing is known to be lost."""
        return self.events > 0 and not self.has_gap and not self.missing

    @property
    def status(self) -> str:
        """One of `STATUSES`."""
        if self.first_failure is not None or self.failed_attempts:
            return "failed"
        if self.error and not self.vouched and not self.unfinished:
            return "failed"
        return "ok" if self.whole and not self.unfinished and self.last_turn not in UNFINISHED else "incomplete"

    @property
    def title(self) -> str:
        """Recorded text, not yet set off."""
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
        """Equal for repeats of one failure."""
        return f"{self.service}|{self.operation}|{self.error_shape}" if self.status == "failed" else None

    def add(self, event: Event) -> None:
        """Take in the next stored event."""
        self.events += 1
        if event.kind == "note":
            self.tags = sorted({*self.tags, event.text("tag")} - {"", event.text("untag")})
            if self.events > 1:  # it was added afterwards, and says nothing about the run
                return
        self.started = min(self.started, event.ts) if self.events > 1 else event.ts
        self.ended = max(self.ended, event.end)
        if event.service and event.service not in self.services and len(self.services) < 200:
            self.services.append(event.service)
        self.has_gap = self.has_gap or event.kind == "gap"
        self.session = self.session or event.session
        self.imported = self.imported or "imported" in event.data
        self.conversation = self.conversation or event.kind in ("message", "llm.call", "tool.call")
        if event.kind in ("span", "message", "llm.call") and (agent := event.text("agent")):
            # Over OTLP a run's own span comes last, and the calls before it can only name their service.
            rank = 2 if event.kind != "span" else 1 if event.parent else 0
            if rank < self.agent_rank:
                self.agent, self.agent_rank = agent, rank
        if event.kind in ("span", "process"):
            self.project = self.project or event.text("project") or None
        # A query stays open until its rows are fetched, which the application may never do.
        if event.open and event.kind != "db.query":
            self.unfinished.append(event.id)
        elif event.id in self.unfinished:
            self.unfinished.remove(event.id)
        operation, failed = is_operation(event), event.failed
        self._consider_head(event, operation, failed)
        self.vouched = self.vouched or (operation and event.status == "ok")
        if failed and not event.data.get("in_page"):  # a script's error does not decide a browser test
            self._consider_error(event, operation)
        elif event.status == "ok":
            self._consider_retry(event)
        if self.last_turn is not None:
            self._consider_turn(event, self.last_turn)
        elif event.kind == "span" and "transcript" in event.data:
            self.last_turn = ""

    def _consider_turn(self, event: Event, before: str) -> None:
        """Let a coding run be failed for as long as its last turn is."""
        self.last_turn = turn_after(before, event)
        if self.last_turn == "error" and event.text("outcome") == "error" and not self.unfinished:
            self.first_failure, self.error_rank = event.ts, 3
            self.error = event.text("reason").strip()[:300].partition("\n")[0] or "the last turn failed"
            self.error_shape = message_shape(self.error)
        elif before == "error" and self.last_turn != "error":
            self.first_failure, self.failed_attempts = None, {}
            self._forget_error()

    def _consider_retry(self, event: Event) -> None:
        """Forget the failure of an earlier attempt at the work that this event completed."""
        mended_turn = self.failed_attempts.pop(event.text("retry_of"), None) is not None
        mended_request = self.failed_request and self.failed_request == request_key(event)
        served = served_key(event) if (event.number("status_code") or 0) < 400 else ""
        if mended_service := self.failed_attempts.get(served, event.ts) < event.ts:
            del self.failed_attempts[served]
        if self.first_failure is not None or self.failed_attempts:
            return
        if mended_service:
            self.head_rank, self.head, self.service, self.name, self.operation = self.head_if_retried
        if mended_turn or mended_request or mended_service:
            self._forget_error()

    def _forget_error(self) -> None:
        self.error, self.error_shape, self.error_rank, self.failed_request = "", "", 9, None

    def _consider_head(self, event: Event, operation: bool, failed: bool) -> None:
        tier = 0 if operation else _TITLE_KINDS.get(event.kind, 5)
        rank = [tier, not (failed and operation), event.ts, event.open, bool(event.parent)]
        leads = rank < self.head_rank
        leads_if_retried = rank < self.head_if_retried[0] and not (failed and served_key(event))
        if leads or leads_if_retried:
            head: list[Any] = [rank, event.seq, event.service, *_names(event, tier)]
            if leads:
                self.head_rank, self.head, self.service, self.name, self.operation = head
            if leads_if_retried:
                self.head_if_retried = head

    def _consider_error(self, event: Event, operation: bool) -> None:
        uncaught = event.kind == "exception" and not (event.data.get("handled") or event.data.get("propagated"))
        request = request_key(event)
        self.failed_request = request if self.failed_request in (None, request) else ""
        if event.kind == "span" and "agent" in event.data and len(self.failed_attempts) < _MOST_FAILED_ATTEMPTS:
            self.failed_attempts.setdefault(event.text("retry_of") or event.id, event.ts)
        elif (served := served_key(event)) and len(self.failed_attempts) < _MOST_FAILED_ATTEMPTS:
            self.failed_attempts.setdefault(served, event.ts)
        elif operation or uncaught or event.kind == "ui.action":
            self.first_failure = min(self.first_failure or event.ts, event.ts)
        rank = 0 if uncaught else 1 if event.kind == "exception" else 3 if operation else 2
        message = (event.text("error") or event.text("message")).strip()[:300].partition("\n")[0]
        if rank >= self.error_rank or (operation and not message):
            return
        self.error_rank = rank
        if event.kind == "exception":
            kind = event.text("type") or event.name
            self.error = f"{kind}: {message}".removesuffix(": ")[:300]
            frame = next(iter(own_frames(event.data)), None)
            place = frame and f"{text_of(frame.get('file'))} {text_of(frame.get('function'))} {frame.get('line')}"
            self.error_shape = f"{kind} {place or message_shape(message)}"[:600]
        else:
            self.error = message or event.name[:300] or event.kind
            self.error_shape = message_shape(self.error)


def _names(head: Event, tier: int) -> tuple[str, str]:
    """Return the name and the operation of a bundle with this head."""
    name, operation = head.name[:300], step_name(head)[:300]
    if head.kind == "http.server" and head.data.get("disconnected") is True:
        return f"{name} -> client disconnected", f"{operation} -> client disconnected"
    if head.kind == "http.server" and (code := head.number("status_code")):
        return f"{name} -> {code:.0f}", f"{operation} -> {code:.0f}"
    if head.kind == "process" and (code := head.number("exit_code")):
        return f"{name} -> exit {code:.0f}", operation
    if tier == 5 and head.kind != "http.client":
        return "events outside any request", "events outside any request"
    return name, operation
