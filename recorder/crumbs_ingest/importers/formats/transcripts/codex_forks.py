"""Where a Codex fork's or subagent's own records begin, after its replay of the parent's."""

import glob
import re
import sys
from contextlib import suppress
from itertools import chain
from pathlib import Path

from crumbs_ingest.importers.file import File, Refused
from crumbs_ingest.importers.formats.transcripts.records import preview
from crumbs_ingest.importers.formats.transcripts.values import Record, event_id, integer, mapping, seconds, text

_UUID_7 = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f]{3}-")
_REPLAY_PAUSE = 1.0
_NONE = sys.maxsize


def own_start(file: File, meta: Record, opening: list[Record]) -> int:
    """The index of the first own record. The replay has new times, so it is told by the turns' ids."""
    if first := integer(meta.get("subagent_history_start_ordinal")):
        return next((n for n, line in enumerate(preview(file)) if (integer(line.get("ordinal")) or 0) >= first), _NONE)
    metas = (mapping(line.get("payload")) for line in opening if line.get("type") == "session_meta")
    replayed = next((text(other.get("id")) for other in metas if other.get("id") != meta.get("id")), "")
    parent_id = text(meta.get("forked_from_id")) or replayed
    if not parent_id or meta.get("history_base"):
        return 0
    lines = list(map(_outline, preview(file)))
    payloads, parent = [line["payload"] for line in lines], _parent_payloads(file.path, parent_id)
    turns = [(n, payload) for n, payload in enumerate(payloads) if payload.get("type") == "task_started"]
    if turns and all(turn.get("turn_id") for _, turn in turns):
        theirs, forked = {text(payload.get("turn_id")) for payload in parent}, seconds(meta.get("timestamp"))
        if parent or (forked and all(_began(turn) for _, turn in turns)):
            own = (n for n, turn in turns if text(turn["turn_id"]) not in theirs and not _is_older(turn, forked))
            return next(own, _NONE)
    if parent:
        rest = iter(parent)
        items = (n for n, line in enumerate(lines) if line.get("type") == "response_item")
        return next((n for n in items if payloads[n] not in rest), _NONE)
    # With nothing else to go by: the replay is written in one burst, and a person takes longer to type.
    times = [seconds(line.get("timestamp")) or 0.0 for line in lines]
    pauses = (n for n in range(2, len(lines)) if times[n] - times[n - 1] > _REPLAY_PAUSE)
    return next(pauses, _NONE) if replayed else 0


def _outline(line: Record) -> Record:
    """A record with a digest in place of its text."""
    payload = mapping(line.get("payload"))
    kept = {field: payload.get(field) for field in ("type", "turn_id", "started_at")}
    return {"type": line.get("type"), "timestamp": line.get("timestamp"), "payload": kept | {"all": event_id(payload)}}


def _began(turn: Record) -> float | None:
    """A version 7 UUID opens with the millisecond at which it was made."""
    if stamp := _UUID_7.match(text(turn.get("turn_id"))):
        return int(stamp[1] + stamp[2], 16) / 1000
    return (started := integer(turn.get("started_at"))) and started + 1


def _is_older(turn: Record, forked: float | None) -> bool:
    began = _began(turn)
    return bool(began and forked and began < forked)


def _parent_payloads(path: Path, parent_id: str) -> list[Record]:
    pattern = f"*{glob.escape(parent_id)}*.jsonl*"
    homes = [folder.parent for folder in path.absolute().parents if folder.name in ("sessions", "archived_sessions")]
    trees = (home.glob(f"*sessions/**/{pattern}") for home in homes[:1])
    with suppress(OSError, ValueError, Refused):
        found = sorted({each.absolute() for each in chain(path.parent.glob(pattern), *trees)} - {path.absolute()})
        return [_outline(line)["payload"] for each in found if each.is_file() for line in preview(File(each))]
    return []
