"""Finds where a Codex fork's or subagent's own records begin, after its copy of the parent's."""

import glob
import re
import sys
from contextlib import suppress
from pathlib import Path

from crumbs_core.model.event import mapping_of, text_of
from crumbs_ingest.importers.file import File, Refused
from crumbs_ingest.importers.formats.transcripts.records import preview
from crumbs_ingest.importers.formats.transcripts.values import Record, event_id, integer_of, parse_timestamp

_UUID_7 = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f]{3}-")
_MAX_PAUSE_IN_COPY = 1.0
_NO_OWN_RECORDS = sys.maxsize


def own_start(file: File, meta: Record, opening: list[Record]) -> int:
    """Return the index of the first own record. The copy has new times, so it is recognised by the turns' ids."""
    if first := integer_of(meta.get("subagent_history_start_ordinal")):
        return next(
            (n for n, line in enumerate(preview(file)) if (integer_of(line.get("ordinal")) or 0) >= first),
            _NO_OWN_RECORDS,
        )
    metas = (mapping_of(line.get("payload")) for line in opening if line.get("type") == "session_meta")
    copied_id = next((text_of(other.get("id")) for other in metas if other.get("id") != meta.get("id")), "")
    parent_id = text_of(meta.get("forked_from_id")) or copied_id
    if not parent_id or meta.get("history_base"):
        return 0
    lines = list(map(_outline, preview(file)))
    payloads, parent = [line["payload"] for line in lines], _parent_payloads(file.path, parent_id)
    turns = [(n, payload) for n, payload in enumerate(payloads) if payload.get("type") == "task_started"]
    if turns and all(turn.get("turn_id") for _, turn in turns):
        theirs, forked = {text_of(payload.get("turn_id")) for payload in parent}, parse_timestamp(meta.get("timestamp"))
        if parent or (forked and all(_began(turn) for _, turn in turns)):
            own = (n for n, turn in turns if text_of(turn["turn_id"]) not in theirs and not _is_older(turn, forked))
            return next(own, _NO_OWN_RECORDS)
    if parent:
        rest = iter(parent)
        items = (n for n, line in enumerate(lines) if line.get("type") == "response_item")
        return next((n for n in items if payloads[n] not in rest), _NO_OWN_RECORDS)
    # With nothing else to go by: the copy is written in one burst, and a person takes longer to type.
    times = [parse_timestamp(line.get("timestamp")) or 0.0 for line in lines]
    pauses = (n for n in range(2, len(lines)) if times[n] - times[n - 1] > _MAX_PAUSE_IN_COPY)
    return next(pauses, _NO_OWN_RECORDS) if copied_id else 0


def _outline(line: Record) -> Record:
    """Reduce a record to a digest and the few fields that are compared."""
    payload = mapping_of(line.get("payload"))
    kept = {field: payload.get(field) for field in ("type", "turn_id", "started_at")}
    return {"type": line.get("type"), "timestamp": line.get("timestamp"), "payload": kept | {"all": event_id(payload)}}


def _began(turn: Record) -> float | None:
    """A version 7 UUID opens with the millisecond at which it was made."""
    if stamp := _UUID_7.match(text_of(turn.get("turn_id"))):
        return int(stamp[1] + stamp[2], 16) / 1000
    started = integer_of(turn.get("started_at"))
    return started + 1 if started else None  # it is rounded down to whole seconds


def _is_older(turn: Record, forked: float | None) -> bool:
    began = _began(turn)
    return bool(began and forked and began < forked)


def _parent_payloads(path: Path, parent_id: str) -> list[Record]:
    pattern = f"*{glob.escape(parent_id)}*.jsonl*"
    homes = [folder.parent for folder in path.absolute().parents if folder.name in ("sessions", "archived_sessions")]
    with suppress(OSError, ValueError, Refused):
        in_home = homes[0].glob(f"*sessions/**/{pattern}") if homes else ()
        found = sorted({each.absolute() for each in (*path.parent.glob(pattern), *in_home)} - {path.absolute()})
        return [_outline(line)["payload"] for each in found if each.is_file() for line in preview(File(each))]
    return []
