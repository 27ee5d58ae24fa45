"""LangChain's models, tools and retrievers, through a callback handler that every run is given."""

from __future__ import annotations

import importlib
from contextvars import ContextVar
from typing import Any

from crumbs_recorder._integrations.langchain_core.callbacks import CallbackHandler
from crumbs_recorder._integrations.langchain_core.work import follow_contexts
from crumbs_recorder._patching.hooks import when_imported


def install(langchain_core: Any) -> None:
    when_imported("langchain_core.runnables.config", follow_contexts)
    when_imported("langchain_core.tracers.context", _add_handler)


def _add_handler(context: Any) -> None:
    base = importlib.import_module("langchain_core.callbacks.base").BaseCallbackHandler
    handler = type("CrumbsHandler", (CallbackHandler, base), {})()
    context.register_configure_hook(ContextVar("crumbs_handler", default=handler), inheritable=True)
