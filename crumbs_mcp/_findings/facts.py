"""Turns a finding's facts into plain JSON values."""

from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_mcp._runs.run import Run

_MAX_DEPTH = 100
"""A recorded value may be nested more deeply than a JSON encoder accepts."""


def as_json(facts: object, depth: int = 0) -> Any:
    """Events, runs and bundles become references. A dataclass field with `repr=False` is left out."""
    if depth > _MAX_DEPTH:
        return "…"
    match facts:
        case Enum():
            return facts.name.lower()
        case None | str() | int() | float():
            return facts
        case Event():
            return {"bundle": facts.record.get("cid"), "seq": facts.seq, "kind": facts.kind, "name": facts.name}
        case Run():
            return as_json(facts.operation)
        case Bundle():
            return facts.id
        case dict():
            return {str(key): as_json(item, depth + 1) for key, item in facts.items()}
        case tuple() if hasattr(facts, "_asdict"):  # a named tuple
            return as_json(facts._asdict(), depth)
        case list() | tuple():
            return [as_json(item, depth + 1) for item in facts]
        case _ if is_dataclass(facts):
            return as_json({field.name: getattr(facts, field.name) for field in fields(facts) if field.repr}, depth)
    raise TypeError(f"A finding's facts cannot hold a {type(facts).__name__}.")
