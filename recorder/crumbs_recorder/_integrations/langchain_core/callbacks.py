"""Turns LangChain's callbacks into events."""

from __future__ import annotations

import copy
from typing import Any

from crumbs_recorder._core.spans import Span, current, emit
from crumbs_recorder._execution.exceptions import error_text, record_exception
from crumbs_recorder._integrations.langchain_core import graphs
from crumbs_recorder._integrations.langchain_core.messages import is_message, items_of, reply_of
from crumbs_recorder._integrations.langchain_core.work import MAX_OPEN, Invocation, Work, open_work, place
from crumbs_recorder._llm.attempts import announced
from crumbs_recorder._llm.items import Item, mapping, message, read_tools, tool_result
from crumbs_recorder._llm.replies import Prompt, is_forced
from crumbs_recorder._llm.runs import CONTENT, ModelCall, open_turn, threads
from crumbs_recorder._llm.threads import remember, result_id
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real
from crumbs_recorder._shared.snapshot import plain_text, snapshot


class Callbacks:
    """Mixed into `BaseCallbackHandler`."""

    run_inline = True

    @guarded
    def on_chain_start(self, serialized: Any, inputs: Any, **run: Any) -> None:
        name, metadata = _name(serialized, run), mapping(run.get("metadata"))
        work = _open(run)
        if name == "RunnableWithFallbacks" and work.failed_calls is None:
            work.failed_calls = []
        if not work.invocation:
            work.invocation, work.outermost = Invocation(name, inputs, metadata.get("thread_id")), True
        elif metadata.get("langgraph_node") == name and any(t.startswith("graph:step:") for t in run.get("tags") or ()):
            work.name = "" if name == "__start__" else plain_text(name)
            if not work.invocation.span:
                graphs.begin_graph(work.invocation)

    @guarded
    def on_chain_end(self, outputs: Any, **run: Any) -> None:
        work = open_work.pop(run["run_id"], None)
        if work and work.name:
            graphs.record_update(work.name, outputs, place(work.invocation))
        elif work and work.outermost and work.invocation:
            work.invocation.end("ok")

    @guarded
    def on_chain_error(self, error: BaseException, **run: Any) -> None:
        work = open_work.pop(run["run_id"], None)
        if not (work and work.invocation):
            return
        failed = isinstance(error, Exception) and not graphs.is_control_flow(error)
        if graphs.is_control_flow(error) and isinstance(error.args[0], (list, tuple)):
            for interrupt in error.args[0]:
                graphs.record_interrupt(work.invocation, str(getattr(interrupt, "id", "")), interrupt.value)
        if work.outermost:
            if failed and work.invocation.span:
                record_exception(error, handled=None, within=work.invocation.span)
            work.invocation.end("error" if failed else "unknown")

    @guarded
    def on_chat_model_start(self, serialized: Any, messages: Any, **run: Any) -> None:
        _begin_call([item for entry in messages[0] for item in items_of(entry)], serialized, run)

    @guarded
    def on_llm_start(self, serialized: Any, prompts: Any, **run: Any) -> None:
        _begin_call([message("user", prompts[0])], serialized, run)

    @guarded
    def on_llm_end(self, response: Any, **run: Any) -> None:
        if (work := open_work.pop(run["run_id"], None)) and work.call:
            work.call.end(reply_of(response))

    @guarded
    def on_llm_error(self, error: BaseException, **run: Any) -> None:
        if (work := open_work.pop(run["run_id"], None)) and work.call:
            reply = reply_of(run.get("response"))
            if isinstance(error, Exception):
                reply.data.update(error=error_text(error), status_code=getattr(error, "status_code", None))
                if work.failed_calls is not None:
                    work.failed_calls.append(work.call.span.id)
            else:
                reply.data["finish_reason"] = "abandoned"
            work.call.end(reply, "error" if isinstance(error, Exception) else "unknown")

    @guarded
    def on_tool_start(self, serialized: Any, input_str: str, **run: Any) -> None:
        work, name = _open(run), plain_text(_name(serialized, run))
        within = place(work.invocation)
        call, within = _requested(name, run.get("tool_call_id"), within) or (None, within or current())
        if not call:
            call = emit("tool.call", name, {"arguments": snapshot(run.get("inputs") or input_str, CONTENT)}, within)
        work.began, work.name, work.tool_call = real.now(), name, call
        if within:  # stands for the call, so that what the tool does is recorded below it
            work.span = copy.copy(within)
            work.span.id, work.span._root = call, within.root

    @guarded
    def on_tool_end(self, output: Any, **run: Any) -> None:
        status = "ok"
        if is_message(output):
            output, status = output.content, "error" if getattr(output, "status", "") == "error" else "ok"
        _end_tool(open_work.pop(run["run_id"]), snapshot(output, CONTENT), status)

    @guarded
    def on_tool_error(self, error: BaseException, **run: Any) -> None:
        work = open_work.pop(run["run_id"])
        if isinstance(error, Exception) and not graphs.is_control_flow(error):
            record_exception(error, handled=None, within=work.span)
            _end_tool(work, error_text(error), "error")

    @guarded
    def on_retriever_start(self, serialized: Any, query: Any, **run: Any) -> None:
        work = _open(run)
        within = place(work.invocation) or current()
        token = within.enter() if within else None
        work.span = Span("retrieval", plain_text(_name(serialized, run)), {"query": snapshot(query)})
        if within and token:
            within.leave(token)

    @guarded
    def on_retriever_end(self, documents: Any, **run: Any) -> None:
        found = [{"id": one.id, "text": one.page_content, "metadata": one.metadata} for one in documents]
        _end_retrieval(run, "ok", documents=snapshot([{k: v for k, v in d.items() if v} for d in found], CONTENT))

    @guarded
    def on_retriever_error(self, error: BaseException, **run: Any) -> None:
        _end_retrieval(run, "error", error=error_text(error))


def _name(serialized: Any, run: dict[str, Any]) -> str:
    return str(run.get("name") or mapping(serialized).get("name") or "chain")


def _open(run: dict[str, Any]) -> Work:
    parent = open_work.get(run.get("parent_run_id"))
    work = Work(parent.invocation, failed_calls=parent.failed_calls) if parent else Work(None)
    remember(open_work, run["run_id"], work, MAX_OPEN)
    return work


def _begin_call(items: list[Item], serialized: Any, run: dict[str, Any]) -> None:
    metadata, given = mapping(run.get("metadata")), mapping(run.get("invocation_params"))
    data = {
        "provider": metadata.get("ls_provider"),
        "model": metadata.get("ls_model_name") or given.get("model") or _name(serialized, run),
        "prompt_version": metadata.get("prompt_version"),
    }
    tools = read_tools(snapshot(given.get("tools"), CONTENT))
    prompt = Prompt(items, tools, data, forced=is_forced(given.get("tool_choice")))
    work = _open(run)
    within = place(work.invocation, prompt)
    work.call = call = ModelCall(prompt, within, work.invocation.run if work.invocation else None)
    if work.failed_calls:
        call.span.data["retry_of"] = work.failed_calls.pop()
    if work.invocation:
        causes, work.invocation.causes, work.invocation.approval = work.invocation.causes, [], None
        call.span.event["links"] += [{"cid": call.span.cid, "id": event} for event in causes]
    announced.set((*(slot for slot in announced.get() if slot and not slot[0].span.finished), [call]))


def _requested(name: str, call_id: str | None, within: Span | None) -> tuple[str, Span] | None:
    """The call that a model made and that this run of a tool answers, and the span in which it lies."""
    here = within or current()
    for thread in reversed(threads.recent):
        near = here if here and here.cid == thread.run.cid else None
        span = near or (open_turn(thread.run.cid) if call_id and not within else None)
        for item in thread.items[thread.sent :] if span else ():
            wanted = item.call_id == call_id if call_id else item.status is None
            if span and wanted and item.kind == "tool.call" and item.name == name:
                item.status = "started"
                return item.id, span
    return None


def _end_tool(work: Work, output: Any, status: str) -> None:
    """A result is dated when it was there, so the time that the tool took is in its data."""
    data = {**tool_result(work.name, output, None).data, "took_ms": round((real.now() - work.began) * 1000, 3)}
    fields: dict[str, Any] = {"id": result_id(work.tool_call), "parent": work.tool_call, "status": status}
    if work.span and work.invocation and work.invocation.approval:
        fields["links"] = [{"cid": work.span.cid, "id": work.invocation.approval}]
    emit("tool.result", work.name, snapshot(data, CONTENT), work.span, **fields)


def _end_retrieval(run: dict[str, Any], status: str, **data: Any) -> None:
    work = open_work.pop(run["run_id"])
    if work.span:
        work.span.data.update(data)
        work.span.finish(status)
        if work.invocation:
            work.invocation.causes.append(work.span.id)
