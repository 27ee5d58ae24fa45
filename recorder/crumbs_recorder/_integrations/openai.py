"""Chat Completions and Responses calls of the OpenAI client."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._core.hooks import when_imported
from crumbs_recorder._llm.clients import instrument

_PATHS = ("/chat/completions", "/responses")


def install(openai: Any) -> None:
    when_imported("openai._base_client", lambda module: instrument(module, "openai", _PATHS))
