"""Chat Completions and Responses calls of the OpenAI client."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._llm.clients import instrument
from crumbs_recorder._patching.hooks import when_imported

_PATHS = ("/chat/completions", "/responses")


def install(openai: Any) -> None:
    when_imported("openai._base_client", lambda module: instrument(module, "openai", _PATHS))
