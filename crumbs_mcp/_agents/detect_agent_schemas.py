"""A tool whose definition, or the shape of whose reply, is not what it was in this agent's earlier runs."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from crumbs_core.model.event import Event, mapping_of
from crumbs_core.storage.interface import Filter
from crumbs_mcp._agents.contents import leaves
from crumbs_mcp._agents.run import AgentRun, agent_run
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import name, quote

_RUNS, _EVENTS = 60, 5000
_SURE_OF_REPLY = 5
"""So many runs must agree before their fields count as the tool's shape; twice as many, if a field is only gone."""
_TYPES = {str: "text", int: "number", float: "number", bool: "boolean"}
_KEYED_BY_ID = re.compile(r"[^.\[\]]*\d{3}[^.\[\]]*")


class Shape(NamedTuple):
    bundle: str
    event: Event
    fields: dict[str, str]
    """The type of each. It is empty where it is not known."""


Shapes = dict[tuple[str, str], list[Shape]]
"""By tool, and by whether it is the `definition` or the `reply`. The oldest first."""


def detect(case: Case) -> Iterator[Evidence]:
    run = case.derived(agent_run)
    mine = _shapes(run)
    earlier, sampled = _earlier(case) if mine else ({}, None)
    used = {use.name for use in run.uses}
    for (tool, part), shapes in mine.items():
        history = earlier.get((tool, part), [])
        for shape in shapes[:20] if tool in used else ():
            if change := _change(history, shape, 1 if part == "definition" else _SURE_OF_REPLY):
                before, what = change
                known = [old.fields for old in before]
                seen = [old for old in history if old.fields in known]
                where = None if seen[-1].bundle == case.bundle.id else case.source.short(seen[-1].bundle)
                among = "" if sampled is None else f" in a sample of {phrases.count(sampled, 'earlier run')}"
                detail = (
                    f"The old shape was seen {phrases.count(len(seen), 'time')}{among}, "
                    f"last in {phrases.cite([seen[-1].event.seq], where)}"
                )
                title = f"The {part} of {name(tool)} changed shape: {what}"
                yield Evidence(title, 84 if part == "reply" else 66, [shape.event], [detail])
                break
            history = [*history, shape]


def _earlier(case: Case) -> tuple[Shapes, int | None]:
    """Return the shapes in this agent's last runs and, if it has more than were read, the number that were."""
    overview = case.bundle.overview
    found: Shapes = {}
    if not overview.agent:
        return found, None
    room, read = _EVENTS, 0
    entries = case.source.entries(Filter(agent=overview.agent, until=overview.started), limit=_RUNS + 2, wait=False)
    entries = [entry for entry in entries if entry.id != case.bundle.id]
    for entry in entries[:_RUNS]:
        if entry.overview.events > room or not (other := case.source.other(entry.id)):
            continue
        room -= entry.overview.events
        read += 1
        for key, shapes in _shapes(AgentRun(other, other.events)).items():
            found.setdefault(key, [])[:0] = shapes
    return found, read if read < len(entries) else None


def _shapes(run: AgentRun) -> Shapes:
    found: Shapes = {}
    for event in run.place:
        for tool, schema in event.mapping("tools").items() if event.kind in ("llm.call", "span") else ():
            found.setdefault((tool, "definition"), []).append(Shape(run.bundle.id, event, _parameters(schema)))
    for use in run.uses:
        if use.result and use.outcome == "ok" and use.recorded:
            fields = {
                _KEYED_BY_ID.sub("*", path) or "the whole": _TYPES.get(type(leaf), "")
                for path, leaf in leaves(use.output)
            }
            found.setdefault((use.name, "reply"), []).append(Shape(run.bundle.id, use.result, fields))
    return found


def _parameters(schema: Any) -> dict[str, str]:
    required = str(mapping_of(schema).get("required"))
    return {
        field: f"{'required ' if repr(field) in required else ''}{mapping_of(about).get('type', 'value')}"
        for field, about in mapping_of(mapping_of(schema).get("properties")).items()
    }


def _change(history: list[Shape], now: Shape, enough: int) -> tuple[list[Shape], str] | None:
    """The shapes from before the present one first appeared, and how it differs from all of them."""
    before = history[: next((n for n, old in enumerate(history) if old.fields == now.fields), len(history))]
    runs = len({old.bundle for old in before})
    if runs < enough or not now.fields:
        return None
    ever = {field for old in before for field in old.fields}
    always = [field for field in before[-1].fields if all(field in old.fields for old in before)]
    free = {_holder(field) for field in ever.difference(always)} - {""}  # inner objects that have no fixed fields
    always = [field for field in always if _holder(field) not in free]
    since = {field for later in history[len(before) :] for field in later.fields} | now.fields.keys()
    gone = [field for field in always if field not in since and not _in_empty_part(field, now)]
    new = [field for field in now.fields if field not in ever and _holder(field) not in free]
    changed = [
        f"{field} was {before[-1].fields[field]} and is {kind}"
        for field in always
        if (kind := now.fields.get(field))
        and before[-1].fields[field]
        and all(old.fields[field] != kind for old in before)
    ]
    demanded = any(now.fields[field].startswith("required") for field in new)
    if not (changed or demanded or (gone and (new or enough == 1 or runs >= 2 * enough))):
        return None
    parts = [
        f"{label} {quote(', '.join(fields), 120)}" for label, fields in (("lost", gone), ("gained", new)) if fields
    ]
    return before, "; ".join(parts + [quote(change) for change in changed[:3]])


def _holder(field: str) -> str:
    return field.rpartition(".")[0]


def _in_empty_part(field: str, now: Shape) -> bool:
    """An empty list, or a null in place of an object, says nothing of the fields within."""
    items, listed, _ = field.rpartition("[]")
    if listed and not any(other.startswith(items + listed) for other in now.fields):
        return True
    return any(not kind and field.startswith(f"{other}.") for other, kind in now.fields.items())
