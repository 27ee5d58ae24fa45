"""The questions that Crumbs answers. Each is one function, from which its tool, command and method are made."""

import pkgutil
from typing import Any

from crumbs_mcp._queries.declaration import Question

QUESTIONS = {
    "at": "state:get_state_at",
    "attachment": "attachment:get_attachment",
    "blame": "blame:blame_line",
    "calls": "calls:get_calls",
    "compare": "compare:compare_bundles",
    "drift": "drift:get_drift",
    "events": "events:get_events",
    "list": "listing:list_bundles",
    "replay": "replay:get_replay",
    "search": "search:search_events",
    "summary": "summary:get_summary",
    "why": "lineage:get_lineage",
}
"""Each question's command, and where its function is. A command imports only its own question."""

TOOLS = [command for command in QUESTIONS if command != "attachment"]
"""The questions that are MCP tools too. An attachment would not fit in a reply."""


def load_question(command: str) -> Question[..., Any]:
    found: Question[..., Any] = pkgutil.resolve_name(f"{__name__}.{QUESTIONS[command]}")
    return found
