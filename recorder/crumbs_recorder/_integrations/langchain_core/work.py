"""The LangChain runs that are open, and the spans in which their events are recorded."""

from __future__ import annotations

from collections import OrderedDict
from dataclasses import dataclass
from typing import Any

from crumbs_recorder._core.spans import Span, active, run_within
from crumbs_recorder._llm.calls import ModelCall
from crumbs_recorder._llm.matching import Fingerprint
from crumbs_recorder._llm.turns import ConversationBundle, enclosing, find_bundle, note_failure, take_failure
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch
from crumbs_recorder._shared import real
from crumbs_recorder._shared.recent import remember
from crumbs_recorder._shared.snapshot import plain_text

MAX_OPEN = 10_000
_by_thread: OrderedDict[str, ConversationBundle] = OrderedDict()


class Invocation:
    """An outermost chain or graph. Its span begins with its first event, so a bare prompt or parser leaves nothing."""

    def __init__(self, name: str, inputs: Any, thread_id: Any) -> None:
        self.name, self.inputs = plain_text(name), inputs
        self.thread_id = None if thread_id is None else plain_text(str(thread_id))
        self.outer = enclosing()
        self.span: Span | None = None
        self.bundle: ConversationBundle | None = None
        self.causes: list[str] = []
        """The retrievals and decisions that no model call has followed yet."""
        self.approval: str | None = None
        """The decision with which a person let the tools that were waiting run."""
        self.interrupts: set[str] = set()
        self.began = real.now()
        self._question: str | None = None

    def begin(self, request: dict[str, Any] | None = None) -> Span:
        """Return the invocation's span, beginning it if need be. `request` holds the messages that it starts from."""
        if self.span is None and self.outer:
            self.span = run_within(self.outer, Span, "span", self.name, {}, ts=self.began)
        if self.span is None:
            self.span = self._begin_in_own_bundle(Fingerprint(request or {}))
        return self.span

    def end(self, status: str) -> None:
        """Finish the span, if there is one."""
        if not self.span:
            return
        if status == "error" and self.bundle:
            note_failure(self._question, self.bundle, self.span)
            note_failure(self.thread_id, self.bundle, self.span)
        self.span.event["duration_ms"] = (real.now() - self.began) * 1000
        self.span.finish(status)

    def _begin_in_own_bundle(self, request: Fingerprint) -> Span:
        """A checkpointer's thread, a conversation that is carried on, and a retry all join their earlier bundle."""
        self._question = self._question_key(request)
        retried = take_failure(self._question)
        if self.thread_id:  # a graph is resumed after a failure by invoking it with no input
            resumed = take_failure(self.thread_id)
            retried = resumed if self.inputs is None else retried
        bundle = _by_thread.get(self.thread_id or "") or find_bundle(request)
        self.bundle = bundle or (retried.bundle if retried else ConversationBundle(self.thread_id))
        if self.thread_id:
            remember(_by_thread, self.thread_id, self.bundle)
        return self.bundle.begin(Span, self.name, None, retried, ts=self.began)

    def _question_key(self, request: Fingerprint) -> str | None:
        """Return a key that is equal when the application invokes the same again, or None if that cannot be told."""
        try:
            asked = request.question or real.json_dumps([self.name, self.inputs], sort_keys=True)
        except (TypeError, ValueError):  # the input is not JSON
            return None
        return str(hash((self.thread_id, asked)))


@dataclass
class LangChainRun:
    """One of LangChain's runs."""

    invocation: Invocation | None
    outermost: bool = False
    name: str = ""
    """Of a tool, or of a graph's node."""
    call: ModelCall | None = None
    span: Span | None = None
    """For a tool, the place below its call; for a retriever, its event."""
    tool_call: str = ""
    began: float = 0.0
    failed_calls: list[str] | None = None
    """Inside `with_fallbacks`, the model calls that have failed and that no call has followed yet."""


open_work: OrderedDict[Any, LangChainRun] = OrderedDict()


def place(invocation: Invocation | None, request: dict[str, Any] | None = None) -> Span | None:
    """Return the span for an event: one that began inside the invocation, else the invocation's own."""
    span = enclosing()
    return invocation.begin(request) if invocation and span in (None, invocation.outer) else span


def follow_contexts(module: Any) -> None:
    """Nodes and tools run in a context of their own. There, their queries and logs join the run."""

    @patch(module, "_set_config_context")
    def enter(original: Any, config: Any, *args: Any, **kwargs: Any) -> Any:
        with guarded:
            work = open_work.get(getattr(config.get("callbacks"), "parent_run_id", None))
            if work and (work.span or (work.invocation and work.invocation.span)):
                active.set(work.span or place(work.invocation))
        return original(config, *args, **kwargs)
