"""Messages calls of the Anthropic client."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._llm.clients import instrument
from crumbs_recorder._patching.hooks import when_imported

_PATHS = ("/v1/messages",)


def install(anthropic: Any) -> None:
    when_imported("anthropic._base_client", lambda module: instrument(module, "anthropic", _PATHS))
