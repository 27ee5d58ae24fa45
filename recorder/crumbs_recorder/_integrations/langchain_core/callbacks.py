"""Turns LangChain's callbacks into events."""

from __future__ import annotations

import copy
from typing import Any

from crumbs_recorder._core.spans import Span, current, emit
from crumbs_recorder._execution.exceptions import error_text, record_exception
from crumbs_recorder._integrations.langchain_core import graphs
from crumbs_recorder._integrations.langchain_core.messages import copy_message, copy_result, is_message
from crumbs_recorder._integrations.langchain_core.work import MAX_OPEN, Invocation, LangChainRun, open_work, place
from crumbs_recorder._llm.attempts import announced
from crumbs_recorder._llm.calls import ModelCall
from crumbs_recorder._llm.request import mapping
from crumbs_recorder._llm.turns import turn_waiting_for
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real
from crumbs_recorder._shared.recent import remember
from crumbs_recorder._shared.snapshot import MODEL_CONTENT, plain_text, snapshot


class CallbackHandler:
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
        _begin_call(messages[0], serialized, run)

    @guarded
    def on_llm_start(self, serialized: Any, prompts: Any, **run: Any) -> None:
        _begin_call(prompts[:1], serialized, run)

    @guarded
    def on_llm_end(self, response: Any, **run: Any) -> None:
        if (work := open_work.pop(run["run_id"], None)) and work.call:
            work.call.end(copy_result(response))

    @guarded
    def on_llm_error(self, error: BaseException, **run: Any) -> None:
        if (work := open_work.pop(run["run_id"], None)) and work.call:
            response = copy_result(run.get("response"))
            response.fail(error)
            if isinstance(error, Exception) and work.failed_calls is not None:
                work.failed_calls.append(work.call.span.id)
            work.call.end(response)

    @guarded
    def on_tool_start(self, serialized: Any, input_str: str, **run: Any) -> None:
        work, call_id = _open(run), snapshot(run.get("tool_call_id"))
        within = place(work.invocation) or (call_id and turn_waiting_for(call_id)) or current()
        data = {"arguments": snapshot(run.get("inputs") or input_str, MODEL_CONTENT)}
        work.began, work.name = real.now(), plain_text(_name(serialized, run))
        work.tool_call = emit("tool.call", work.name, data, within, raw={"call_id": call_id})
        if within:  # stands for the call, so that what the tool does is recorded below it
            work.span = copy.copy(within)
            work.span.id, work.span._root = work.tool_call, within.root

    @guarded
    def on_tool_end(self, output: Any, **run: Any) -> None:
        status = "ok"
        if is_message(output):
            output, status = output.content, "error" if getattr(output, "status", "") == "error" else "ok"
        _end_tool(open_work.pop(run["run_id"]), snapshot(output, MODEL_CONTENT), status)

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
        _end_retrieval(run, "ok", documents=snapshot([{k: v for k, v in d.items() if v} for d in found], MODEL_CONTENT))

    @guarded
    def on_retriever_error(self, error: BaseException, **run: Any) -> None:
        _end_retrieval(run, "error", error=error_text(error))


def _name(serialized: Any, run: dict[str, Any]) -> str:
    return str(run.get("name") or mapping(serialized).get("name") or "chain")


def _open(run: dict[str, Any]) -> LangChainRun:
    parent = open_work.get(run.get("parent_run_id"))
    work = LangChainRun(parent.invocation, failed_calls=parent.failed_calls) if parent else LangChainRun(None)
    remember(open_work, run["run_id"], work, MAX_OPEN)
    return work


def _begin_call(messages: Any, serialized: Any, run: dict[str, Any]) -> None:
    metadata, given = mapping(run.get("metadata")), mapping(run.get("invocation_params"))
    request = {
        "model": snapshot(metadata.get("ls_model_name") or given.get("model") or _name(serialized, run)),
        "messages": [copy_message(message) for message in messages],
        "tools": snapshot(given.get("tools"), MODEL_CONTENT),
        "tool_choice": snapshot(given.get("tool_choice")),
    }
    data = snapshot({"provider": metadata.get("ls_provider"), "prompt_version": metadata.get("prompt_version")})
    work = _open(run)
    if work.failed_calls:
        data["retry_of"] = work.failed_calls.pop()
    within, bundle, links = place(work.invocation, request), None, []
    if work.invocation and within:
        bundle = work.invocation.bundle
        links = [{"cid": within.cid, "id": event} for event in work.invocation.causes]
        work.invocation.causes, work.invocation.approval = [], None
    work.call = ModelCall(request, data, within, bundle, links)
    announced.set((*(slot for slot in announced.get() if slot and not slot[0].span.finished), [work.call]))


def _end_tool(work: LangChainRun, output: Any, status: str) -> None:
    """A result is dated when it was there, so the time that the tool took is in its data."""
    data = {"output": output, "took_ms": round((real.now() - work.began) * 1000, 3)}
    fields: dict[str, Any] = {"parent": work.tool_call, "status": status, "raw": {}}
    if work.span and work.invocation and work.invocation.approval:
        fields["links"] = [{"cid": work.span.cid, "id": work.invocation.approval}]
    emit("tool.result", work.name, data, work.span, **fields)


def _end_retrieval(run: dict[str, Any], status: str, **data: Any) -> None:
    work = open_work.pop(run["run_id"])
    if work.span:
        work.span.data.update(data)
        work.span.finish(status)
        if work.invocation:
            work.invocation.causes.append(work.span.id)
