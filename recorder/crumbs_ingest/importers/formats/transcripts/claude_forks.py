"""Finds what a Claude Code transcript copied from another. A fork does not always name its original."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from crumbs_core.model.event import mapping_of, mappings_of, text_of
from crumbs_ingest.importers.file import File, Refused
from crumbs_ingest.importers.formats.transcripts.records import records
from crumbs_ingest.importers.formats.transcripts.values import Record, event_id, parse_timestamp

_MessageKey = tuple[str, float]


def original_beside(path: Path, named: str | None) -> Path | None:
    """Find the transcript in the same folder that this one was copied from. `named` is its id, if that is known."""
    with suppress(OSError, Refused):
        groups = _by_first_message(path.parent, path.parent.stat().st_mtime_ns)
        if named:
            return next((each for group in groups.values() for each in group if each.stem == named != path.stem), None)
        group = next((group for group in groups.values() if path in group), [path])
        if len(group) > 1:
            chains = {each: list(_message_keys(each)) for each in group}
            # Where two chains part, the original is taken to be the one that ended there, or else went on first.
            order = sorted(group, key=lambda each: ([moment for _, moment in chains[each]], each.stat().st_mtime, each))
            older = order[: order.index(path)]
            own = set(chains[path])
            return max(older, key=lambda each: len(own.intersection(chains[each])), default=None)
    return None


def without_parent_records(path: Path, lines: Iterator[Record]) -> Iterator[Record]:
    """Leave out what a subagent's file repeats of the session that it was forked from."""
    session = next((folder.parent for folder in path.absolute().parents if folder.name == "subagents"), None)
    theirs: frozenset[str] = frozenset()
    if session:
        with suppress(OSError, ValueError, Refused):
            parent = session.with_name(f"{session.name}.jsonl")
            theirs = _message_digests(parent, parent.stat().st_size)
    copied_calls: set[str] = set()
    for record in lines:
        if not (theirs or copied_calls):
            yield record
            continue
        message = mapping_of(record.get("message"))
        blocks = mappings_of(message.get("content"))
        if theirs and message and _digest(record) in theirs:
            copied_calls.update(text_of(block["id"]) for block in blocks if "id" in block)
            continue
        if record.get("type") == "assistant":  # its first own reply ends the copy
            theirs = frozenset()
        if copied_calls and blocks:
            message["content"] = [block for block in blocks if text_of(block.get("tool_use_id")) not in copied_calls]
        yield record


@functools.lru_cache(maxsize=2)
def _message_digests(path: Path, size: int) -> frozenset[str]:
    """`size` only keeps the cache current."""
    own = (record for record in records(File(path)) if "message" in record and not record.get("isSidechain"))
    return frozenset(map(_digest, own))


def _digest(record: Record) -> str:
    message = mapping_of(record.get("message"))
    return event_id(message.get("id") or record.get("uuid"), message.get("content"))


@functools.lru_cache(maxsize=8)
def _by_first_message(folder: Path, modified: int) -> dict[_MessageKey, list[Path]]:
    """`modified` only keeps the cache current."""
    groups = defaultdict(list)
    for path in sorted(folder.glob("*.jsonl")):
        with suppress(OSError, Refused):
            is_transcript = path.is_file() and b'"sessionId"' in File(path).head
            if is_transcript and (first := next(_message_keys(path), None)):
                groups[first].append(path)
    return groups


def _message_keys(path: Path) -> Iterator[_MessageKey]:
    for record in records(File(path)):
        if record.get("type") in ("user", "assistant") and not record.get("isSidechain"):
            start = str(record.get("message"))[:200] if record.get("parentUuid") is None else ""
            yield text_of(record.get("uuid")) + start, parse_timestamp(record.get("timestamp")) or 0.0
