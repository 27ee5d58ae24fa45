"""Stores the parts of chained bundles that a write token has sent. They were redacted where they came from."""

import io
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any

from crumbs_core.errors import CrumbsError
from crumbs_core.model.attachments import attachment_key
from crumbs_core.model.excerpts import expected_seq
from crumbs_core.model.kinds import parse_event
from crumbs_core.model.lines import FIRST_VERSION, FORMAT_VERSION, claimed_hash, follows, parse_line, parse_lines
from crumbs_core.storage.archive import ManifestEntry
from crumbs_core.storage.interface import RedactedEvent, Store, Writer
from crumbs_core.storage.maintenance.interface import Receipt
from crumbs_core.storage.maintenance.opening import maintenance_of
from crumbs_core.storage.remote import batches
from crumbs_core.storage.remote.parts import Part, hash_of, identity_of

_MAX_EVENTS = 100_000
_ENVELOPE = ("v", "cid", "seq", "id", "ts", "ts_inferred", "hash", "excerpt")


def adopt_parts(store: Store, parts: list[Part]) -> None:
    """A new bundle keeps its hashes, and so does one that continues the stored one.

    If both copies have grown since they were equal, the events that the stored one lacks are appended to it. A bundle
    that was removed, or whose id a different one has, is left out. Raises `CrumbsError` only for what is wrong with
    the parts themselves, before anything is written.
    """
    excerpt_lines = sum(lines.count(b"\n") for part in parts for lines in part.excerpts.values())
    if sum(len(part.lines) for part in parts) + excerpt_lines > _MAX_EVENTS:
        raise CrumbsError(f"A request takes up to {_MAX_EVENTS:,} events.")
    for part in parts:
        _check(part)
    if len({part.bundle for part in parts}) < len(parts):
        raise CrumbsError("A request takes one part of each bundle.")
    writer, maintenance = store.writer(), maintenance_of(store)
    removed = maintenance.removed([part.bundle for part in parts])
    by_id = {part.bundle: part for part in parts if part.bundle not in removed}
    with closing(store.reader()) as reader:
        stored = {}
        for cid in reader.sizes(by_id):
            lines = reader.sealed_lines(cid)
            if (first := next(lines, None)) and identity_of(first) != by_id[cid].first:
                del by_id[cid]
            elif first:
                stored[cid] = [first, *lines]
        taken = {cid: part for cid, part in by_id.items() if part.start <= len(stored.get(cid, ()))}
        new = [part for cid, part in taken.items() if not stored.get(cid)]
        excerpts = {cid for part in new for cid in part.excerpts}
        unwanted = {*maintenance.forgotten(excerpts), *reader.sizes(excerpts), *taken}
    maintenance.keep_receipts([receipt for part in new for receipt in _receipts(part, unwanted)])
    chains = {cid: chain for cid, part in taken.items() if (chain := _continued(part, stored.get(cid, [])))}
    attachments = {key: content for cid in chains for key, content in taken[cid].attachments.items()}
    added = writer.adopt(chains, attachments) if chains else {}
    _append_missing(writer, {cid: part for cid, part in taken.items() if not added.get(cid)})


def _continued(part: Part, stored: list[bytes]) -> list[bytes] | None:
    """Return the whole chain, if the part continues the stored one."""
    if part.start and hash_of(stored[part.start - 1]) != part.previous:
        return None
    chain = [*stored[: part.start], *part.lines]
    return chain if len(chain) > len(stored) and (not stored or chain[len(stored) - 1] == stored[-1]) else None


def _append_missing(writer: Writer, parts: Mapping[str, Part]) -> None:
    given = {cid: [_sent(part, parse_line(line) or {}) for line in part.lines] for cid, part in parts.items()}
    missing: dict[str, list[RedactedEvent]] = {}
    for cid, state in writer.stored({cid: [one.key for one in own] for cid, own in given.items()}).items():
        if not isinstance(state, Exception) and state.events:
            missing[cid] = [one.event for one in given[cid] if one.key not in state.keys]
    if any(missing.values()):
        writer.append(missing)


def _receipts(part: Part, unwanted: set[str]) -> Iterator[Receipt]:
    """Yield the receipt of a new bundle, and of each of its excerpts that has commits."""
    excerpts = {cid: lines for cid, lines in part.excerpts.items() if cid not in unwanted}
    heads = {cid: hash_of(lines.splitlines(True)[-1]) for cid, lines in excerpts.items()}
    for cid in excerpts.keys() & part.commits.keys():
        item = ManifestEntry(id=cid, role="peer", events=excerpts[cid].count(b"\n"), head=heads[cid], excerpt=True)
        yield Receipt(item.model_copy(update={"commits": part.commits[cid]}), {})
    item = ManifestEntry(id=part.bundle, role="subject", events=len(part.lines), head=hash_of(part.lines[-1]))
    about = {"commits": part.commits.get(part.bundle, {}), "excerpts": heads or None}
    yield Receipt(item.model_copy(update=about), excerpts)


def _sent(part: Part, record: dict[str, Any], cid: str | None = None) -> batches.SentEvent:
    fields = {name: value for name, value in record.items() if name not in _ENVELOPE}
    key = attachment_key(part.bundle, record)
    seconds = None if record.get("ts_inferred") else parse_event(record).ts
    content = part.attachments.get(key) if key and not cid else None
    return batches.SentEvent(cid or part.bundle, RedactedEvent(record["id"], seconds, fields, content))


def _check(part: Part) -> None:
    if not part.lines or (part.start == 0 and (part.previous, part.first) != ("", identity_of(part.lines[0]))):
        raise CrumbsError("A part has no lines, or does not begin as its header says.")
    named = set()
    for record in _chained(part.bundle, part.lines, part.start, part.previous, excerpt=None):
        batches.check(_sent(part, record))
        named.add(attachment_key(part.bundle, record))
    if not named.issuperset(part.attachments):
        raise CrumbsError("A part has an attachment that none of its events names.")
    batches.check_fields({"kind": "", "name": "", "data": part.commits})
    for cid, content in part.excerpts.items():
        if not content or not cid:
            raise CrumbsError("An excerpt has no id or no lines.")
        for record in _chained(cid, list(io.BytesIO(content)), 0, "", excerpt=True):
            batches.check(_sent(part, record, cid))


def _chained(cid: str, lines: list[bytes], seq: int, head: str, *, excerpt: bool | None) -> Iterator[dict[str, Any]]:
    for raw in lines:
        line = next(parse_lines([raw]), None)
        record = (line and line.record) or {}
        seq = expected_seq(record, seq) if excerpt else seq + 1
        in_place = [record.get(key) for key in ("cid", "seq", "excerpt")] == [cid, seq, excerpt]
        typed = [type(record.get(key)) for key in ("v", "seq", "id", "kind")] == [int, int, str, str]
        whole = raw.startswith(b"{") and raw.endswith(b"}\n") and b"\r" not in raw
        if not (line and in_place and typed and whole and follows(line, head)):
            raise CrumbsError("A line does not fit its chain of hashes.")
        if not FIRST_VERSION <= record["v"] <= FORMAT_VERSION:
            raise CrumbsError(f"This server knows the format up to version {FORMAT_VERSION}. Upgrade the server.")
        try:
            parse_event(record)
        except ValueError:
            raise CrumbsError("An event has no valid time.") from None
        head = claimed_hash(line)
        yield record
