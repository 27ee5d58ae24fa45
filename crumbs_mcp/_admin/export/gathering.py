"""Gathers the content of an export: the chosen bundles and what their findings rest on, redacted by today's rules."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import orjson

from crumbs_core.errors import CrumbsError
from crumbs_core.model.excerpts import SUSPECTS_KEY, seal_excerpt
from crumbs_core.model.lines import parse_lines
from crumbs_core.storage.archive import Archive, Manifest, ManifestEntry
from crumbs_core.storage.archive_store import ArchiveStore
from crumbs_ingest.pipeline.masking import Masker, load_redactor
from crumbs_ingest.pipeline.resealing import reseal
from crumbs_mcp._admin.export.other_runs import Consulted, Needed, OtherRuns, consulted_by, needed_of
from crumbs_mcp._admin.export.screenshots import without_screenshots
from crumbs_mcp._admin.export.subjects import Selection, subjects_of
from crumbs_mcp._admin.export.trace_excerpts import Cut, cut_traces
from crumbs_mcp._debugging.execution.facts import Ranking
from crumbs_mcp._render.phrases import count
from crumbs_mcp._source import Source, with_source

_MASK = re.compile(rb"<(?:(secret)|([a-z_]{3,12}):[0-9a-f]{12})>")


@with_source
def gather(source: Source, selection: Selection, *, other_runs: OtherRuns = "excerpts") -> ArchiveStore:
    """The export of the selected bundles, as the store that its reader will have."""
    subjects = subjects_of(source, selection)
    masker = Masker(load_redactor(source.store))
    source.reader.catch_up()
    consulted = Consulted() if other_runs == "none" else consulted_by(source.store, subjects, masker)
    archive = Archive(Manifest(bundles=[], masks={}), {})
    for cid in subjects:
        lines = parse_lines(source.reader.sealed_lines(cid))
        bundle = reseal(cid, lines, source.reader.attachments, masker, lost_events=source.bundle(cid).lost)
        if not selection.screenshots:
            bundle = without_screenshots(cid, bundle)
        if ranking := consulted.rankings.get(cid):
            consulted.commits[cid] |= masker.mask_beside(cid, {SUSPECTS_KEY: orjson.loads(orjson.dumps(ranking))})
        cut = Cut(bundle) if selection.all_calls else cut_traces(cid, bundle, ranking or Ranking())
        _add_subject(archive, cid, cut, consulted)
    if consulted.runs:
        _add_excerpts(archive, needed_of(consulted, archive, minimise=other_runs == "excerpts"), consulted)
    archive.manifest.masks = count_masks([*archive.contents.values(), *archive.attachments.values()])
    return ArchiveStore(archive, Path("export.zip"))


def count_masks(contents: Iterable[bytes]) -> dict[str, int]:
    """How many masks there are of each kind, the commonest first."""
    kinds = (b"".join(found).decode() for content in contents for found in _MASK.findall(content))
    return dict(Counter(kinds).most_common())


def _add_subject(archive: Archive, cid: str, cut: Cut, consulted: Consulted) -> None:
    bundle = cut.bundle
    if not bundle.lines:
        raise CrumbsError(f"Bundle {cid} has no whole event yet, so there is nothing to export.")
    item = ManifestEntry(
        id=cid, role="subject", events=len(bundle.lines), head=bundle.head, commits=consulted.commits[cid]
    )
    if bundle.head != bundle.original_head:
        item.resealed, item.original_head = _why_resealed(cut), bundle.original_head
    archive.add(item, bundle.lines, bundle.attachments)


def _why_resealed(cut: Cut) -> str:
    bundle, reasons = cut.bundle, []
    if bundle.masked_events:
        reasons.append(f"today's redaction rules changed {bundle.masked_events} of its events")
    if bundle.broken_at:
        reasons.append(f"it had been edited or damaged at line {bundle.broken_at}")
    if bundle.lost_events:
        reasons.append(f"it had lost {count(bundle.lost_events, 'event')}")
    if bundle.lost_attachments:
        reasons.append(f"it had lost {count(bundle.lost_attachments, 'attachment')}")
    if bundle.lost_screenshots:
        reasons.append("its screenshots were left out, as --screenshots was not given")
    if cut.is_changed:
        reasons.append(f"it keeps only the calls that its suspects rest on, {cut.calls_kept} of {cut.calls_before}")
    return ", and ".join(reasons)


def _add_excerpts(archive: Archive, needed: Needed, consulted: Consulted) -> None:
    subjects, heads = list(archive.manifest.bundles), {}
    for cid, records in sorted(needed.excerpts.items()):
        lines, heads[cid] = seal_excerpt(records)
        item = ManifestEntry(
            id=cid,
            role="cited" if cid in needed.cited else "peer",
            events=len(lines),
            head=heads[cid],
            commits=consulted.commits[cid],
            excerpt=True,
        )
        archive.add(item, lines, {})
    for subject in subjects:
        subject.excerpts = {cid: heads[cid] for cid in needed.by_subject[subject.id]} or None
