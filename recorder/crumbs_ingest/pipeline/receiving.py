"""Takes in the bundles of an export or a copied store. They keep their hashes unless redaction changes them."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field, replace

from crumbs_core.model.attachments import attachment_key
from crumbs_core.model.lines import Line, claimed_hash, parse_lines
from crumbs_core.model.trace_parts import names_trace
from crumbs_core.storage.archive import Archive, BadArchive, ManifestEntry
from crumbs_core.storage.interface import Reader
from crumbs_core.storage.maintenance.interface import Receipt
from crumbs_core.storage.maintenance.opening import maintenance_of
from crumbs_ingest.pipeline.pipeline import Pipeline
from crumbs_ingest.pipeline.resealing import Resealed, reseal


@dataclass
class Received:
    added: Counter[str] = field(default_factory=Counter)
    """Each bundle that is now in the store, and how many of its events are new."""
    removed: set[str] = field(default_factory=set)
    """The bundles that were left out because the store has pruned or forgotten them."""
    remarks: list[str] = field(default_factory=list)


def receive(pipeline: Pipeline, archive: Archive) -> Received:
    """A stored bundle changes only if it came from an earlier export, and then it only grows.

    Raises `BadArchive`, before anything is written, if the store has a different bundle with a subject's id.
    """
    received, maintenance = Received(), maintenance_of(pipeline.store)
    with closing(pipeline.store.reader()) as reader:
        new = _new_bundles(pipeline, reader, archive, received)
        excerpts = _new_excerpts(pipeline, reader, archive, new, received)
    needing_receipt = (
        item for item in archive.manifest.bundles if item.id in new or (item.id in excerpts and item.commits)
    )
    maintenance.keep_receipts([_receipt(pipeline, item, excerpts) for item in needing_receipt])
    chains = {cid: bundle.lines for cid, bundle in new.items()}
    attachments = {key: content for bundle in new.values() for key, content in bundle.attachments.items()}
    received.added.update(pipeline.writer.adopt(chains, attachments))
    maintenance.drop_excerpts(received.added)  # the whole bundles replace them
    return received


def _new_bundles(pipeline: Pipeline, reader: Reader, archive: Archive, received: Received) -> dict[str, Resealed]:
    """The bundles to store, redacted. What becomes of each bundle is noted in `received`."""
    removed, new = reader.removed(), {}
    with_receipt = reader.received_commits([item.id for item in archive.manifest.bundles])
    for item in archive.manifest.bundles:
        if item.excerpt:
            continue
        if item.id in removed:
            received.removed.add(item.id)
            continue
        bundle = reseal(item.id, archive.lines(item.id), archive.find_attachments, pipeline.masker)
        stored = [line for line in parse_lines(reader.sealed_lines(item.id)) if not line.torn]
        stored_hashes = list(map(claimed_hash, stored))
        if stored and item.id in with_receipt:
            bundle = _with_stored_traces(item.id, bundle, stored)
        if {bundle.head, item.head, item.original_head}.intersection(stored_hashes):
            received.added[item.id] = 0
        elif not stored_hashes or (item.id in with_receipt and _continues(bundle, stored_hashes)):
            received.added[item.id] = 0
            received.remarks += _changes(item.id, bundle)
            new[item.id] = bundle
        elif item.role == "subject":
            raise BadArchive(
                f"the store has a different bundle with the id {item.id}; read the file in place with --dir"
            )
        else:
            received.remarks.append(f"left out bundle {item.id}: the store has a different one with that id")
    return new


def _new_excerpts(
    pipeline: Pipeline, reader: Reader, archive: Archive, new: dict[str, Resealed], received: Received
) -> dict[str, Resealed]:
    """The excerpts that the new bundles need, redacted, except of runs that the store has whole or has forgotten."""
    needed = {cid for item in archive.manifest.bundles if item.id in new for cid in item.excerpts or ()}
    if not needed:
        return {}
    needed -= {*maintenance_of(pipeline.store).forgotten(needed), *received.added, *reader.sizes(needed)}
    return {cid: reseal(cid, archive.lines(cid), lambda keys: {}, pipeline.masker) for cid in needed}


def _receipt(pipeline: Pipeline, item: ManifestEntry, excerpts: dict[str, Resealed]) -> Receipt:
    own = {cid: excerpts[cid] for cid in item.excerpts or () if cid in excerpts}
    changes = {
        "commits": pipeline.masker.mask_beside(item.id, item.commits),
        "excerpts": {cid: excerpt.head for cid, excerpt in own.items()} or None,
    }
    return Receipt(item.model_copy(update=changes), {cid: b"".join(excerpt.lines) for cid, excerpt in own.items()})


def _changes(cid: str, bundle: Resealed) -> list[str]:
    remarks = []
    if bundle.masked_events:
        remarks.append(f"this project's rules masked more in bundle {cid}, so it is sealed anew")
    if bundle.lost_attachments:
        remarks.append(f"bundle {cid} came without {bundle.lost_attachments} of its attachments, so it is sealed anew")
    return remarks


def _with_stored_traces(cid: str, bundle: Resealed, stored: list[Line]) -> Resealed:
    """Two exports of a run can keep different calls of its traces. If only those differ, the stored ones stay."""
    given = list(parse_lines(bundle.lines))
    if not all(_without_trace(one) == _without_trace(other) for one, other in zip(stored, given, strict=False)):
        return bundle
    joined = replace(bundle, lines=[line.raw for line in stored], head=claimed_hash(stored[-1]), attachments={})
    for record in filter(None, (line.record for line in given[len(stored) :])):
        joined.add(record)
        if (key := attachment_key(cid, record)) and key in bundle.attachments:
            joined.attachments[key] = bundle.attachments[key]
    return joined


def _without_trace(line: Line) -> dict[str, object]:
    ignored = ("v", "hash", "attachment") if names_trace(line.record) or _is_page_recording(line) else ("hash",)
    return {key: value for key, value in (line.record or {}).items() if key not in ignored}


def _is_page_recording(line: Line) -> bool:
    """One export of a test may have its screenshots, and another not."""
    return (line.record or {}).get("kind") == "ui.recording"


def _continues(bundle: Resealed, stored_hashes: list[str]) -> bool:
    """Whether a chain begins with the stored one, and is longer."""
    length = len(stored_hashes)
    return len(bundle.lines) > length and bundle.lines[length - 1].endswith(f'"{stored_hashes[-1]}"}}\n'.encode())
