"""Chooses what a full spool keeps: the bundles with a failure."""

from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from crumbs_core.model.kinds import parse_event
from crumbs_core.storage.remote import batches
from crumbs_core.storage.remote.batches import BadEvent, SentEvent

_ANY_ENVELOPE = {"seq": 1, "ts": "1970-01-01T00:00:00Z"}
_SENT_ONCE_MS = 100
"""A longer run has sent a start before its end."""


class Thinned(NamedTuple):
    lines: list[bytes]
    kept: int
    lost: int
    """Neither count includes the gaps."""
    labels: dict[str, str]
    """The service and the environment of the last bundle."""


def failures_among(lines: list[bytes], reason: str) -> Thinned:
    """Keep failures and deploys. A bundle whose other events may arrive gets a `gap`, so that it is not misread."""
    bundles: defaultdict[str, list[tuple[SentEvent, bytes]]] = defaultdict(list)
    for line in lines:
        with suppress(BadEvent):
            sent = batches.decode(line)
            bundles[sent.bundle].append((sent, line))
    remaining: list[bytes] = []
    kept = lost = 0
    last: dict[str, str] = {}
    for bundle, pairs in bundles.items():
        events = [sent for sent, _ in pairs]
        count = sum(sent.event.fields.get("kind") != "gap" for sent in events)
        last = events[0].event.fields
        if any(map(_matters, events)):
            remaining += [line for _, line in pairs]
            kept += count
            continue
        lost += count
        if not _is_whole(events):
            remaining += batches.encode([batches.gap(bundle, events[0].event, reason, len(events))])
    return Thinned(remaining, kept, lost, {name: last[name] for name in batches.LABELS if name in last})


def _matters(sent: SentEvent) -> bool:
    with suppress(ValueError, LookupError, TypeError):
        event = parse_event(_ANY_ENVELOPE | sent.event.fields)
        return event.failed or event.kind == "deploy"
    return False


def _is_whole(events: list[SentEvent]) -> bool:
    """Whether they begin with a run that no one called, and have its end. Events are sent after their run's start."""
    first = events[0].event
    if first.fields.get("parent") or first.fields.get("kind") not in ("http.server", "test", "span"):
        return False
    if "phase" in first.fields:
        return any(sent.event.id == first.id and "phase" not in sent.event.fields for sent in events)
    return (first.fields.get("duration_ms") or 0) < _SENT_ONCE_MS
