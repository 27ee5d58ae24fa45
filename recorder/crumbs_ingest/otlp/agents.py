"""The events for an agent's spans, whichever family of attribute names described them.

The span of a model call repeats the whole conversation, and a tool's span repeats a call that the model's span holds.
The recent traces are remembered, without their content, so that each is stored once. A trace that is not remembered
gets the same ids as long as its conversation only grows.
"""

import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, cast

from crumbs_core.model.draft import Draft
from crumbs_core.parsing.llm.conversations import Conversations, Fields, question_key, result_id
from crumbs_core.parsing.llm.endings import ending_of
from crumbs_core.parsing.llm.items import Item, digest, parsed, tool_result
from crumbs_core.parsing.llm.replies import Prompt, Reply
from crumbs_ingest.otlp.attributes import take, take_exception, take_prefixed
from crumbs_ingest.otlp.spans import OtlpSpan
from crumbs_recorder._shared.recent import MAX_REMEMBERED, RETRY_SECONDS, remember

_MOST_ATTEMPTS = 20


class _Trace:
    def __init__(self, trace_id: str) -> None:
        self.conversations = Conversations(trace_id)
        self.seen: set[str] = set()
        self.has_messages = False
        self.asked: list[Item] = []
        """Calls that a model made, and that no tool's span has come for."""
        self.calls: dict[str, str] = {}
        """For each span of a tool, the id of its `tool.call`."""
        self.early: dict[str, tuple[str, float | None]] = {}
        """The id and start of each span of a tool that came before the model's, by the vendor's id of the call."""
        self.failed: dict[str, str] = {}
        """The first span of each agent that failed, by a digest of its place and its input."""
        self._latest = 0.0

    def in_order(self, time: float | None) -> float | None:
        """Return a time that is not just before the last one. JavaScript rounds a span's start to a millisecond."""
        if time is None:
            return None
        if not 0 < self._latest - time < 0.001:
            self._latest = time
        return self._latest


class Memory:
    """What is remembered of the spans that were sent to one store."""

    def __init__(self) -> None:
        self.traces: OrderedDict[str, _Trace] = OrderedDict()
        self.failed_alone: OrderedDict[str, list[tuple[str, str, float]]] = OrderedDict()
        """The trace, run and end of the failed calls that had no parent, by a digest of their service and question."""


_memory = ContextVar("memory", default=Memory())  # noqa: B039
_lock = threading.Lock()


@contextmanager
def remembering(memory: Memory) -> Iterator[None]:
    """Use this memory, and not the process's, for the spans that become drafts during the block."""
    before = _memory.set(memory)
    try:
        yield
    finally:
        _memory.reset(before)


def model_call(span: OtlpSpan, draft: Draft, prompt: Prompt, reply: Reply) -> list[Draft]:
    """A call that is a trace by itself gets a span around it, to stand for the run."""
    agent = str(prompt.data.pop("agent", None) or span.service or "agent")
    within = span.parent or digest("run", span.span_id)
    root: Draft = {**draft, "id": within, "name": agent, "data": {**draft["data"], "agent": agent}}
    with _lock:
        trace = _trace(span)
        if span.span_id in trace.seen:  # it is sent again, perhaps because it was not stored
            trace.conversations, trace.seen = Conversations(span.trace_id), set()
        trace.seen.add(span.span_id)
        notices = [] if span.parent else _link_attempts(span, root, prompt)
        trace.has_messages = trace.has_messages or bool(prompt.items)
        for item in (*prompt.items, *reply.items):
            if item.kind == "tool.call" and item.call_id in trace.early:
                item.id = trace.early[item.call_id][0]
        # Some libraries run the tools inside the model's span. The model had spoken before they began.
        tool_starts = [trace.early[item.call_id][1] for item in reply.items if item.call_id in trace.early]
        answered = min((start - 1e-6 for start in tool_starts if start), default=None) or trace.in_order(span.end)
        conversation, given, fields = trace.conversations.ask(span.span_id, prompt, within)
        if any(item.data.get("refusal") for item in reply.items):
            reply.data["refusal"] = True
        conversation.failed = draft["status"] == "error" or ending_of(reply.data) is not None
        produced = conversation.answer(reply)
        taken = set(trace.calls.values())
        trace.asked = [*trace.asked[-100:], *(i for i in reply.items if i.kind == "tool.call" and i.id not in taken)]
    facts = {"agent": agent, **fields["data"], **{k: v for k, v in reply.data.items() if v is not None}}
    draft["data"].update({key: value for key, value in facts.items() if value is not None})
    draft.update({"kind": "llm.call", "name": str(facts.get("model") or draft["name"]), "parent": fields["parent"]})
    draft["links"] = [*(draft.get("links") or ()), *fields["links"]]
    before = [_draft(span, event, span.start) for event in given]
    after = [_draft(span, event, answered and max(answered, span.start or 0)) for event in produced]
    return [*([] if span.parent else [root]), *before, draft, *after, *notices, *_exceptions(span)]


def _exceptions(span: OtlpSpan) -> list[Draft]:
    """Take the exceptions of a call that has no parent. They reached its caller, who may well have caught them."""
    if span.parent:
        return []
    drafts = []
    for number, event in enumerate(span.events):
        if data := take_exception(event.attributes):
            draft = span.child(
                f"exception {number}", "exception", data["type"], {**data, "propagated": True}, event.time
            )
            drafts.append(cast(Draft, {**draft, "status": "error"}))
    span.events[:] = [event for event in span.events if event.name != "exception"]
    return drafts


def _link_attempts(span: OtlpSpan, root: Draft, prompt: Prompt) -> list[Draft]:
    """Each attempt of an application's retry loop can be a trace of its own. Tell the failed ones of the success."""
    question = question_key(prompt.items)
    key, failed_alone = digest(span.service, question), _memory.get().failed_alone
    if not (question and span.start):
        return []
    if root["status"] == "error":
        attempt = span.trace_id, root["id"], span.end or span.start
        remember(failed_alone, key, [*failed_alone.get(key, [])[-_MOST_ATTEMPTS:], attempt])
        return []
    retry: Fields = {"kind": "span", "name": "retry", "status": "ok", "ts": span.start, "service": span.service}
    retry["links"] = [{"cid": span.trace_id, "id": span.span_id}]
    return [
        cast(Draft, {**retry, "cid": trace_id, "id": digest("retry", run), "parent": run, "data": {"retry_of": run}})
        for trace_id, run, ended in failed_alone.pop(key, [])
        if -0.001 <= span.start - ended <= RETRY_SECONDS
    ]


def tool_run(span: OtlpSpan, draft: Draft, call: Item, output: Any) -> list[Draft]:
    """Where a model's span has the call already, the tool's span stays a span, below that call."""
    with _lock:
        trace = _trace(span)
        if span.span_id not in trace.calls:
            alike = (i for i in trace.asked if i.name == call.name and call.call_id in ("", i.call_id))
            if asked := max(alike, key=lambda item: item.key == _as_asked(call, item), default=None):
                trace.asked.remove(asked)
            elif call.call_id:
                trace.early[call.call_id] = span.span_id, span.start
            trace.calls[span.span_id] = asked.id if asked else span.span_id
        call_id, ended = trace.calls[span.span_id], trace.in_order(span.end)
    status, error = draft["status"], draft["data"].get("error")
    if call_id == span.span_id:
        draft.update({"kind": "tool.call", "name": call.name})
        draft["data"].update(call.data if call.data["arguments"] is not None else {})
    else:
        draft["parent"] = call_id
    output = error if output is None else output
    if output is None and status != "error" and call_id != span.span_id:
        return [draft]  # the next model call is given the result, with its content
    data = {} if output is None else tool_result(call.name, output, None).data
    result = {"id": result_id(call_id), "kind": "tool.result", "name": call.name, "data": data, "status": status}
    return [draft, _draft(span, {**result, "parent": call_id}, ended)]


def agent_span(span: OtlpSpan, draft: Draft, agent: Any, given: Any) -> None:
    """Mark a span as an agent's run. One that has the place and the input of a run that failed is its retry."""
    draft["data"]["agent"] = str(agent or span.service or span.name)
    if given is None:
        return
    key = digest(span.parent, draft["data"]["agent"], given)
    with _lock:
        failed = _trace(span).failed
        if failed.get(key, span.span_id) != span.span_id:
            draft["data"]["retry_of"] = failed[key]
        if draft["status"] == "error":
            failed.setdefault(key, span.span_id)


def drop_repeated(span: OtlpSpan, *names: str) -> None:
    """Remove attributes of an outer span that repeat the conversation, if the trace's model calls have given it."""
    with _lock:
        if _trace(span).has_messages:
            take(span.attributes, *names)


def retrieval(draft: Draft, query: Any, documents: Any) -> list[Draft]:
    draft["kind"] = "retrieval"
    draft["data"].update({k: v for k, v in (("query", query), ("documents", parsed(documents))) if v is not None})
    return [draft]


def take_list(attributes: dict[str, Any], name: str) -> list[dict[str, Any]]:
    """Remove the attributes `name.0.x`, `name.1.x` and so on, and return the list that was flattened into them."""
    entries: dict[int, dict[str, Any]] = {}
    for key, value in take_prefixed(attributes, f"{name}.").items():
        place, _, rest = key.partition(".")
        if place.isdecimal() and len(place) < 10:
            entries.setdefault(int(place), {})[rest] = value
        else:
            attributes[f"{name}.{key}"] = value
    return [entries[place] for place in sorted(entries)]


def _as_asked(call: Item, asked: Item) -> str:
    """The key that a call would have under the vendor's id of another."""
    return Item(call.kind, call.name, call.data, asked.call_id).key


def _trace(span: OtlpSpan) -> _Trace:
    traces = _memory.get().traces
    trace = traces.setdefault(span.trace_id, _Trace(span.trace_id))
    traces.move_to_end(span.trace_id)
    if len(traces) > MAX_REMEMBERED:
        traces.popitem(last=False)
    return trace


def _draft(span: OtlpSpan, event: Fields, time: float | None) -> Draft:
    return cast(Draft, {**event, "cid": span.trace_id, "ts": time or span.start, "service": span.service})
