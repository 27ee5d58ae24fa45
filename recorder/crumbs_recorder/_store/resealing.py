"""Redacts a stored bundle once more, as it leaves a store or enters one."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple, cast

from crumbs_recorder._format.draft import Draft
from crumbs_recorder._format.lines import FORMAT_VERSION, Line, claimed_hash, follows, seal
from crumbs_recorder._store.masking import Masker

_EVENTS_AT_ONCE = 1000
_ENVELOPE = ("v", "cid", "seq", "id", "ts", "ts_inferred", "hash")


class Sealed(NamedTuple):
    """A whole chain of lines, and its last hash."""

    lines: list[bytes]
    head: str
    original_head: str
    masked: int
    """How many events the rules changed."""
    broken_at: int | None
    """The first line that did not fit the original chain."""


def reseal(cid: str, stored: Iterable[Line], masker: Masker) -> Sealed:
    """Lines keep their bytes up to the first that changes. A broken chain is mended, and a last `gap` says so."""
    lines: list[bytes] = []
    head = original = ""
    masked, broken_at, time = 0, None, "1970-01-01T00:00:00Z"
    for seq, (line, record) in enumerate(_redacted(cid, stored, masker), 1):
        if not (record and follows(line, original) and (record.get("cid"), record.get("seq")) == (cid, seq)):
            broken_at = broken_at or seq
        changed = record is not None and record != line.record
        masked += changed
        if changed or broken_at or head != original:
            fields = record or _gap(f"damaged-{seq}", time, "a line could not be read")
            raw, head = seal({k: v for k, v in (fields | {"cid": cid, "seq": seq}).items() if k != "hash"}, head)
        else:
            raw, head = line.raw.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n") + b"\n", claimed_hash(line)
        lines.append(raw)
        original, time = claimed_hash(line), (record or {}).get("ts", time)
    if broken_at:
        reason = f"the bundle was edited or damaged at line {broken_at} before it was exported"
        raw, head = seal(_gap(f"broken-{head[:16]}", time, reason) | {"cid": cid, "seq": len(lines) + 1}, head)
        lines.append(raw)
    return Sealed(lines, head, original, masked, broken_at)


def _redacted(cid: str, stored: Iterable[Line], masker: Masker) -> Iterator[tuple[Line, dict[str, Any] | None]]:
    """Each whole line with its event as the rules would store it, or None if it holds no event."""
    stream = (line for line in stored if not line.torn)
    while batch := list(islice(stream, _EVENTS_AT_ONCE)):
        events = [line.record if line.record and _is_event(line.record) else None for line in batch]
        masked = iter(masker.mask(cid, [cast(Draft, event) for event in events if event]))
        for line, event in zip(batch, events, strict=True):
            yield line, event and _merged(event, next(masked), masker)


def _merged(event: dict[str, Any], fields: dict[str, Any], masker: Masker) -> dict[str, Any]:
    others = {key: value for key, value in event.items() if key not in fields and key not in _ENVELOPE}
    redacted = {key: masker.redactor.redact([value])[0] for key, value in others.items()}
    return event | redacted | fields | {"id": masker.event_id(event["id"])}


def _is_event(record: dict[str, Any]) -> bool:
    links = record.get("links") or []
    return (
        all(isinstance(record.get(key), str) for key in ("id", "ts", "kind", "name"))
        and isinstance(record.get("parent"), str | None)
        and isinstance(record.get("duration_ms"), int | float | None)
        and isinstance(links, list)
        and all(isinstance(link, dict) and all(isinstance(link.get(k), str) for k in ("cid", "id")) for link in links)
    )


def _gap(event_id: str, time: str, reason: str) -> dict[str, Any]:
    envelope = {"v": FORMAT_VERSION, "cid": "", "seq": 0, "id": event_id, "ts": time, "ts_inferred": True}
    return envelope | {"kind": "gap", "name": "damaged bundle", "data": {"reason": reason}}
