"""The fields and types of a tool's parameters and replies, and how they differ from earlier ones."""

import re
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, Literal, NamedTuple

from crumbs_core.model.event import Event, mapping_of
from crumbs_mcp._agents.run import AgentRun
from crumbs_mcp._runs.values import leaves

Part = Literal["definition", "reply"]

_TYPES = {str: "text", int: "number", float: "number", bool: "boolean"}
_KEYED_BY_ID = re.compile(r"[^.\[\]]*\d{3}[^.\[\]]*")


class ToolShape(NamedTuple):
    bundle: str
    event: Event
    fields: dict[str, str]
    """The type at each path. It is empty where it is not known."""


Shapes = dict[tuple[str, Part], list[ToolShape]]
"""By tool and part, the oldest first."""


@dataclass(frozen=True)
class ShapeChange:
    lost: list[str]
    gained: list[str]
    retyped: list[tuple[str, str, str]]
    """Each as the field, its old type and its new type."""
    before: list[ToolShape] = field(repr=False)
    """The shapes from before the new one first appeared."""


def shapes_in(run: AgentRun) -> Shapes:
    found: Shapes = {}
    for event, tool, schema in run.tool_definitions:
        found.setdefault((tool, "definition"), []).append(ToolShape(run.bundle.id, event, _parameters(schema)))
    for use in run.uses:
        if use.result and use.outcome == "ok" and use.has_output:
            fields = {
                _KEYED_BY_ID.sub("*", path) or "the whole": _TYPES.get(type(leaf), "")
                for path, leaf in leaves(use.output)
            }
            found.setdefault((use.name, "reply"), []).append(ToolShape(run.bundle.id, use.result, fields))
    return found


def find_change(history: list[ToolShape], now: ToolShape, min_runs: int) -> ShapeChange | None:
    """Return how a shape differs from all those before its first appearance, which must come from `min_runs` runs.

    A field that is only missing may be optional, so for that, twice as many runs must have had it.
    """
    before = list(takewhile(lambda old: old.fields != now.fields, history))
    runs = len({old.bundle for old in before})
    if runs < min_runs or not now.fields:
        return None
    last = before[-1].fields
    ever = {path for old in before for path in old.fields}
    always = [path for path in last if all(path in old.fields for old in before)]
    free_form = {_parent(path) for path in ever.difference(always)} - {""}  # inner objects without fixed fields
    always = [path for path in always if _parent(path) not in free_form]
    since = {path for later in history[len(before) :] for path in later.fields} | now.fields.keys()
    lost = [path for path in always if path not in since and not _is_in_empty_part(path, now)]
    gained = [path for path in now.fields if path not in ever and _parent(path) not in free_form]
    retyped = [
        (path, last[path], now.fields[path])
        for path in always
        if last[path] and now.fields.get(path) and all(old.fields[path] != now.fields[path] for old in before)
    ]
    requires_more = any(now.fields[path].startswith("required") for path in gained)
    is_surely_lost = lost and (gained or min_runs == 1 or runs >= 2 * min_runs)
    return ShapeChange(lost, gained, retyped, before) if retyped or requires_more or is_surely_lost else None


def _parameters(schema: Any) -> dict[str, str]:
    required = str(mapping_of(schema).get("required"))
    return {
        name: f"{'required ' if repr(name) in required else ''}{mapping_of(about).get('type', 'value')}"
        for name, about in mapping_of(mapping_of(schema).get("properties")).items()
    }


def _parent(path: str) -> str:
    return path.rpartition(".")[0]


def _is_in_empty_part(path: str, now: ToolShape) -> bool:
    """An empty list, or a null in place of an object, says nothing of the fields within."""
    items, brackets, _ = path.rpartition("[]")
    if brackets and not any(other.startswith(items + brackets) for other in now.fields):
        return True
    return any(not kind and path.startswith(f"{other}.") for other, kind in now.fields.items())
