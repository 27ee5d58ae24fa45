"""Gathers the chosen bundles and what their findings rest on, redacted by today's rules."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

from crumbs_core.errors import CrumbsError
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.excerpts import seal_excerpt
from crumbs_core.model.kinds import parse_event
from crumbs_core.model.lines import parse_lines
from crumbs_core.storage.archive import Archive, Item, Manifest
from crumbs_core.storage.archive_store import ArchiveStore
from crumbs_core.storage.interface import Filter
from crumbs_ingest.pipeline.masking import Masker, load_redactor
from crumbs_ingest.pipeline.resealing import Sealed, redact_again, reseal
from crumbs_mcp._admin.export import excerpt_parts
from crumbs_mcp._admin.export.excerpt_parts import Excerpts
from crumbs_mcp._admin.export.minimising import needed_parts
from crumbs_mcp._queries.arguments import text_argument
from crumbs_mcp._queries.summary import Summary, summarise
from crumbs_mcp._render.budget import MAX_TOKENS
from crumbs_mcp._render.phrases import count
from crumbs_mcp._render.quoting import name, quote
from crumbs_mcp._source import Source, with_source

_MASK = re.compile(rb"<(?:(secret)|([a-z_]{3,12}):[0-9a-f]{12})>")
_CITATION = re.compile(r"\[([a-z0-9_-]{1,100}):(e\d{1,18}(?:, e\d{1,18})*)")
_MOST_UNREAD = 100
_FEWEST_TRIALS, _MOST_TRIALS = 20, 400  # summaries

OtherRuns = Literal["none", "excerpts", "whole"]
"""Whole runs are quick to gather, and only for a form that holds no events, such as the summary."""


@dataclass(frozen=True)
class CaseFile:
    archive: Archive

    @cached_property
    def store(self) -> ArchiveStore:
        """What a reader of the export has."""
        return ArchiveStore(self.archive, Path("export.zip"))


@with_source
def gather(source: Source, id: str | None, tag: str | None, *, other_runs: OtherRuns = "excerpts") -> CaseFile:
    """A bundle, or all with a tag, and the runs that their findings rest on."""
    subjects = _subjects(source, id, tag)
    masker = Masker(load_redactor(source.store))
    source.reader.catch_up()
    consulted: dict[str, list[str]] = {}
    commits: dict[str, dict[str, Any]] = {}
    others: dict[str, Bundle] = {}
    for cid in () if other_runs == "none" else subjects:
        with closing(Source(source.store)) as own:
            summarise(own, cid, MAX_TOKENS)
            # That a count is of a sample rests on runs that were not read.
            own.others([other for other in own.named if other not in own.consulted][:_MOST_UNREAD])
        read = sorted(
            (b for b in own.consulted.values() if b.id not in subjects), key=lambda b: (b.overview.started, b.id)
        )
        consulted[cid] = [bundle.id for bundle in read]
        others |= {bundle.id: _redacted(bundle, masker) for bundle in read if bundle.id not in others}
        for (owner, event_id), found in own.commits.items():
            commits.setdefault(owner, {})[masker.event_id(event_id)] = masker.redactor.redact(asdict(found))
    items, contents = [], {}
    for cid in subjects:
        sealed = reseal(cid, parse_lines(source.reader.sealed_lines(cid)), masker, lost=source.bundle(cid).lost)
        items.append(_subject_item(cid, sealed, commits.get(cid, {})))
        contents[cid] = b"".join(sealed.lines)
    if others:
        # What the repository said of the other runs must be at hand while they are cut down.
        stubs = [_excerpt_item(cid, "peer", 0, "", commits) for cid in others if cid in commits]
        store = ArchiveStore(Archive(Manifest(bundles=[*items, *stubs], masks={}), contents), Path("export.zip"))
        excerpts, needs, cited = _excerpts(store, consulted, others, cut=other_runs == "excerpts")
        for cid, records in sorted(excerpts.items()):
            lines, head = seal_excerpt(records)
            items.append(_excerpt_item(cid, "cited" if cid in cited else "peer", len(lines), head, commits))
            contents[cid] = b"".join(lines)
        heads = {item.id: item.head for item in items}
        for item in items[: len(subjects)]:
            item.excerpts = {cid: heads[cid] for cid in needs[item.id]} or None
    return CaseFile(Archive(Manifest(bundles=items, masks=count_masks(*contents.values())), contents))


def count_masks(*contents: bytes) -> dict[str, int]:
    """How many masks there are of each kind, the commonest first."""
    kinds = (b"".join(found).decode() for content in contents for found in _MASK.findall(content))
    return dict(Counter(kinds).most_common())


def _subjects(source: Source, given: str | None, tag: str | None) -> list[str]:
    """Of a tag's bundles, failures come first."""
    if given and tag:
        raise CrumbsError("Give either a bundle's id or --tag.")
    if given and given.startswith("tag:"):
        tag = given.removeprefix("tag:")
    if not (tag := text_argument(tag, "tag")):
        return [source.resolve(given)]
    entries = source.entries(Filter(tag=tag))
    if not entries:
        known = ", ".join(name(other, 60) for other in source.known("tag", 10)) or "none"
        raise CrumbsError(f"No bundle in {source.place} has the tag {quote(tag, 60)}. Recorded tags: {known}.")
    return [entry.id for entry in sorted(entries, key=lambda entry: entry.overview.status != "failed")]


def _subject_item(cid: str, sealed: Sealed, commits: dict[str, Any]) -> Item:
    if not sealed.lines:
        raise CrumbsError(f"Bundle {cid} has no whole event yet, so there is nothing to export.")
    item = Item(id=cid, role="subject", events=len(sealed.lines), head=sealed.head, commits=commits)
    if sealed.head != sealed.original_head:
        reasons = [
            sealed.masked and f"today's redaction rules changed {sealed.masked} of its events",
            sealed.broken_at and f"it had been edited or damaged at line {sealed.broken_at}",
            sealed.lost and f"it had lost {count(sealed.lost, 'event')}",
        ]
        item.resealed, item.original_head = ", and ".join(str(r) for r in reasons if r), sealed.original_head
    return item


def _excerpt_item(cid: str, role: Literal["cited", "peer"], events: int, head: str, commits: dict[str, Any]) -> Item:
    return Item(id=cid, role=role, events=events, head=head, commits=commits.get(cid, {}), excerpt=True)


def _redacted(bundle: Bundle, masker: Masker) -> Bundle:
    records = redact_again(bundle.id, [event.record for event in bundle.stored], masker)
    return Bundle(bundle.id, (parse_event(record) for record in records if record))


def _excerpts(
    store: ArchiveStore, consulted: dict[str, list[str]], others: dict[str, Bundle], *, cut: bool
) -> tuple[Excerpts, dict[str, list[str]], set[str]]:
    """The excerpts, the ids of those that each subject needs, and the ids of those that a summary cites."""

    def summary_with(cid: str, records: Excerpts) -> Summary:
        bundles = [Bundle(other, map(parse_event, events)) for other, events in records.items()]
        with closing(Source(store)) as source, source.including(bundles):
            return summarise(source, cid, MAX_TOKENS)

    whole = {cid: [event.record for event in bundle.stored] for cid, bundle in others.items() if bundle.stored}
    consulted = {cid: [other for other in ids if other in whole] for cid, ids in consulted.items()}
    wanted = {cid: summary_with(cid, {other: whole[other] for other in ids}) for cid, ids in consulted.items()}
    cited = {citation for summary in wanted.values() for citation in _citations(summary, list(others))}
    if not cut:
        return whole, consulted, {cid for cid, _ in cited}
    with closing(Source(store)) as source:
        excerpter = excerpt_parts.OtherRuns([source.bundle(cid) for cid in consulted], list(others.values()), cited)
    trials = max(_FEWEST_TRIALS, _MOST_TRIALS // len(consulted))

    def is_unchanged(cid: str, records: Excerpts) -> bool:
        return summary_with(cid, records) == wanted[cid]

    kept = {
        cid: needed_parts(excerpter, ids, wanted[cid].text, partial(is_unchanged, cid), trials)
        for cid, ids in consulted.items()
    }
    needs = {cid: sorted(excerpter.excerpts(parts)) for cid, parts in kept.items()}
    return excerpter.excerpts(set().union(*kept.values())), needs, {cid for cid, _ in cited}


def _citations(summary: Summary, ids: list[str]) -> Iterator[tuple[str, int]]:
    """The events of other bundles that a summary cites."""
    for short, numbers in _CITATION.findall(summary.text):
        for cid in [short] if short in ids else [cid for cid in ids if cid.startswith(short)]:
            yield from ((cid, int(number)) for number in re.findall(r"\d+", numbers))
