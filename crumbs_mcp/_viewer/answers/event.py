"""One event in full, with an edit as a diff."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Literal

from crumbs_core.model.kinds import DbEvent, FileEdit
from crumbs_mcp._queries.arguments import event_argument
from crumbs_mcp._runs.writes import rolled_back_ids
from crumbs_mcp._source import Source

_NOT_IN_ENVELOPE = ("v", "cid", "hash", "data")
_EXACT_IN_JAVASCRIPT = 2**53
_MAX_LINE_NUMBER = 2**32
_MAX_MATCHED_LINES = 10_000  # matching takes quadratic time at worst
_rolled_back_ids = lru_cache(maxsize=1)(rolled_back_ids)  # an export asks for each event of a bundle in turn

_Opcode = tuple[str, int, int, int, int]


@dataclass
class DiffLine:
    """`before` and `after` are its numbers in the old and the new file, if the source says where the edit was."""

    sign: Literal[" ", "-", "+"]
    before: int | None
    after: int | None
    text: str


@dataclass
class EventDetail:
    kind: str
    name: str
    data: dict[str, object]
    envelope: dict[str, object]
    """The other fields of the stored line, such as its ids and times."""
    hunks: list[list[DiffLine]]
    rolled_back: bool


def event(source: Source, id: str, e: str) -> EventDetail:
    bundle = source.bundle(id)
    found = event_argument(bundle, e, "e")
    return EventDetail(
        kind=found.kind,
        name=found.name,
        data={key: exact(value) for key, value in found.data.items()},
        envelope={key: exact(value) for key, value in found.record.items() if key not in _NOT_IN_ENVELOPE},
        hunks=_hunks(found) if isinstance(found, FileEdit) else [],
        rolled_back=isinstance(found, DbEvent) and not _rolled_back_ids(bundle).isdisjoint((found.id, found.parent)),
    )


def exact(value: object) -> object:
    """Turn large integers into text, because a browser would round them."""
    if isinstance(value, dict):
        return {key: exact(item) for key, item in value.items()}
    if isinstance(value, list):
        return [exact(item) for item in value]
    return str(value) if isinstance(value, int) and abs(value) >= _EXACT_IN_JAVASCRIPT else value


def _hunks(edit: FileEdit) -> list[list[DiffLine]]:
    old, new = _lines(edit.before), _lines(edit.after)
    groups: Iterable[Sequence[_Opcode]]
    if len(old) + len(new) > _MAX_MATCHED_LINES:
        groups = [[("replace", 0, len(old), 0, len(new))]]
    else:
        groups = SequenceMatcher(None, old, new).get_grouped_opcodes()
    return [list(_diff_lines(old, new, opcodes, _first_line(edit))) for opcodes in groups]


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _first_line(edit: FileEdit) -> int | None:
    if edit.start_line is None:
        return 1 if edit.whole_file or edit.change == "create" else None
    return int(edit.start_line) if 0 <= edit.start_line < _MAX_LINE_NUMBER else None


def _diff_lines(old: list[str], new: list[str], opcodes: Sequence[_Opcode], first: int | None) -> Iterator[DiffLine]:
    def number(index: int) -> int | None:
        return None if first is None else first + index

    for tag, old_start, old_end, new_start, new_end in opcodes:
        removed, added = range(old_start, old_end), range(new_start, new_end)
        if tag == "equal":
            yield from (DiffLine(" ", number(i), number(j), old[i]) for i, j in zip(removed, added, strict=True))
        else:
            yield from (DiffLine("-", number(i), None, old[i]) for i in removed)
            yield from (DiffLine("+", None, number(j), new[j]) for j in added)
