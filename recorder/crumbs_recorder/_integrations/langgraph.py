"""What LangGraph adds to LangChain's callbacks: its own contexts, and the pauses before and after nodes."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._integrations.langchain_core.graphs import record_interrupt
from crumbs_recorder._integrations.langchain_core.work import follow_contexts, open_work
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch, when_imported


def install(langgraph: Any) -> None:
    when_imported("langgraph._internal._runnable", follow_contexts)
    when_imported("langgraph.callbacks", _watch_pauses)


def _watch_pauses(module: Any) -> None:
    handler = type("CrumbsHandler", (module.GraphCallbackHandler,), {"run_inline": True, "on_interrupt": _paused})()

    @patch(module, "_filter_graph_handlers")
    def with_ours(original: Any, handlers: Any) -> Any:
        return [*(other for other in original(handlers) if other is not handler), handler]


@guarded
def _paused(handler: Any, event: Any) -> None:
    work = open_work.get(event.run_id)
    if work and work.invocation and not event.interrupts:  # those that a node raises are recorded already
        record_interrupt(work.invocation, event.status, event.status)
