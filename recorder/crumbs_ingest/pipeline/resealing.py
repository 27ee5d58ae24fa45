"""Redacts a stored bundle once more, as it leaves a store or enters one."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple, cast

from crumbs_core.model.draft import Draft
from crumbs_core.model.excerpts import due_seq
from crumbs_core.model.lines import FORMAT_VERSION, Line, claimed_hash, follows, seal
from crumbs_ingest.pipeline.masking import Masker

_EVENTS_AT_ONCE = 20_000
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
    lost: int


def reseal(cid: str, stored: Iterable[Line], masker: Masker, lost: int = 0) -> Sealed:
    """Lines keep their bytes up to the first that changes. A last `gap` tells of a broken chain or `lost` events."""
    lines: list[bytes] = []
    head = original = ""
    seq, masked, broken_at, time = 0, 0, None, "1970-01-01T00:00:00Z"
    for line, record in _redacted(cid, stored, masker):
        seq = due_seq(record, seq)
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
    if broken_at or (lost and lines):
        harm = f"edited or damaged at line {broken_at}" if broken_at else "shortened"
        gap = _gap(f"broken-{head[:16]}", time, f"the bundle was {harm} before it was exported")
        gap["data"] |= {"lost": lost} if lost else {}
        raw, head = seal(gap | {"cid": cid, "seq": seq + 1}, head)
        lines.append(raw)
    return Sealed(lines, head, original, masked, broken_at, lost)


def redact_again(cid: str, records: list[dict[str, Any] | None], masker: Masker) -> list[dict[str, Any] | None]:
    """Each stored event as the rules would store it now, or None for a record that is no event."""
    events = [record if record and _is_event(record) else None for record in records]
    masked = iter(masker.mask(cid, [cast(Draft, event) for event in events if event]))
    return [event and _merged(event, next(masked), masker) for event in events]


def _redacted(cid: str, stored: Iterable[Line], masker: Masker) -> Iterator[tuple[Line, dict[str, Any] | None]]:
    stream = (line for line in stored if not line.torn)
    while batch := list(islice(stream, _EVENTS_AT_ONCE)):
        yield from zip(batch, redact_again(cid, [line.record for line in batch], masker), strict=True)


def _merged(event: dict[str, Any], fields: dict[str, Any], masker: Masker) -> dict[str, Any]:
    others = {key: value for key, value in event.items() if key not in fields and key not in _ENVELOPE}
    redacted = {key: masker.redactor.redact([value])[0] for key, value in others.items()}
    return event | redacted | fields | {"id": masker.event_id(event["id"])}


def _is_event(record: dict[str, Any]) -> bool:
    links = record.get("links") or []
    return (
        all(isinstance(record.get(key), str) for key in ("id", "ts", "kind", "name"))
        and all(isinstance(record.get(key), str | None) for key in ("parent", "session", "service"))
        and isinstance(record.get("duration_ms"), int | float | None)
        and isinstance(links, list)
        and all(isinstance(link, dict) and all(isinstance(link.get(k), str) for k in ("cid", "id")) for link in links)
    )


def _gap(event_id: str, time: str, reason: str) -> dict[str, Any]:
    envelope = {"v": FORMAT_VERSION, "cid": "", "seq": 0, "id": event_id, "ts": time, "ts_inferred": True}
    return envelope | {"kind": "gap", "name": "damaged bundle", "data": {"reason": reason}}
