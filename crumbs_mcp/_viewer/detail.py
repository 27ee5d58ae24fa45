"""One event in full, with an edit as a diff."""

from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from crumbs_core.model.event import Event
from crumbs_mcp._queries.arguments import event_argument
from crumbs_mcp._runs.writes import rolled_back_ids
from crumbs_mcp._source import Source

_EXACT_IN_JAVASCRIPT = 2**53
_MATCHED_LINES = 10_000  # matching takes quadratic time at worst
_undone = lru_cache(maxsize=1)(rolled_back_ids)

DiffLine = tuple[str, int | None, int | None, str]
"""A sign, the line's number before and after, and its text."""


def event(source: Source, id: str, e: str) -> dict[str, Any]:
    bundle = source.bundle(id)
    found = event_argument(bundle, e, "e")
    shown = {key: _exact(value) for key, value in found.record.items() if key not in ("v", "cid", "hash")}
    answer: dict[str, Any] = {"record": shown | {"name": found.name, "data": _exact(found.data)}}
    if found.kind == "file.edit":
        answer["hunks"] = _hunks(found)
    elif found.kind in ("db.query", "db.row") and {found.id, found.parent} & _undone(bundle):
        answer["rolled_back"] = True
    return answer


def _exact(value: Any) -> Any:
    """A browser would round a long id, so it goes as text."""
    if isinstance(value, dict):
        return {key: _exact(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_exact(item) for item in value]
    return str(value) if isinstance(value, int) and abs(value) >= _EXACT_IN_JAVASCRIPT else value


def _hunks(edit: Event) -> list[list[DiffLine]]:
    """Lines are numbered only where the source says where in the file they are."""
    old, new = (text.removesuffix("\n").split("\n") if text else [] for text in map(edit.text, ("before", "after")))
    start = edit.data.get("start_line", 1 if edit.data.get("whole_file") or edit.text("change") == "create" else None)

    def number(place: int) -> int | None:
        return start + place if type(start) is int and 0 <= start < 2**32 else None

    if len(old) + len(new) > _MATCHED_LINES:
        groups: Any = [[("replace", 0, len(old), 0, len(new))]]
    else:
        groups = SequenceMatcher(None, old, new).get_grouped_opcodes()
    hunks = []
    for group in groups:
        lines: list[DiffLine] = []
        for tag, old_start, old_end, new_start, new_end in group:
            if tag == "equal":
                lines += [
                    (" ", number(n), number(n - old_start + new_start), old[n]) for n in range(old_start, old_end)
                ]
            else:
                lines += [("-", number(n), None, old[n]) for n in range(old_start, old_end)]
                lines += [("+", None, number(n), new[n]) for n in range(new_start, new_end)]
        hunks.append(lines)
    return hunks
