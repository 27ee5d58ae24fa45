"""Gathers the chosen bundles and what their findings rest on, redacted by today's rules."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from crumbs_mcp._analysis.groups import groups
from crumbs_mcp._export.attachment import Attachment
from crumbs_mcp._index.catalog import Filter
from crumbs_mcp._index.source import Source
from crumbs_mcp._questions.asking import question, text_argument
from crumbs_mcp._questions.summary import Summary, get_summary, summarise
from crumbs_mcp._text.budget import MAX_TOKENS
from crumbs_mcp._text.quoting import name, quote
from crumbs_recorder._errors import CrumbsError
from crumbs_recorder._format.archive import Archive, Item, Manifest
from crumbs_recorder._format.lines import read_lines
from crumbs_recorder._store.masking import Masker, load_redactor
from crumbs_recorder._store.resealing import reseal

_MASK = re.compile(rb"<(?:(secret)|([a-z_]{3,12}):[0-9a-f]{12})>")
_CITATION = re.compile(r"\[([a-z0-9_-]{1,100}):e\d")
_MOST_TRIALS = 60  # summaries


@dataclass(frozen=True)
class CaseFile:
    archive: Archive

    @cached_property
    def store(self) -> Attachment:
        """What a reader of the export has."""
        return Attachment(self.archive, Path("export.zip"))

    @cached_property
    def summaries(self) -> list[Summary]:
        """Of the chosen bundles, in full."""
        return [get_summary(self.store, cid, max_tokens=MAX_TOKENS) for cid in self.archive.subjects]

    def without(self, unwanted: set[str]) -> "CaseFile":
        items = [item for item in self.archive.manifest.bundles if item.id not in unwanted]
        return _case_file(items, self.archive.contents)


@question
def gather(source: Source, id: str | None, tag: str | None, *, alone: bool = False) -> CaseFile:
    """A bundle, or all with a tag. `alone` leaves out what only their findings need."""
    subjects = _subjects(source, id, tag)
    masker = Masker(load_redactor(source.store))
    source.catalog()
    for cid in () if alone else subjects:
        summarise(source, cid, MAX_TOKENS)
    commits: dict[str, dict[str, Any]] = {}
    for (cid, event_id), found in source.commits.items():
        commits.setdefault(cid, {})[masker.event_id(event_id)] = masker.redactor.redact(asdict(found))
    items, contents = [], {}
    for cid in dict.fromkeys([*subjects, *sorted(source.consulted)]):
        sealed = reseal(cid, read_lines(source.resolve(cid)[1]), masker)
        item = Item(id=cid, role="peer", events=len(sealed.lines), head=sealed.head, commits=commits.get(cid, {}))
        if sealed.head != sealed.original_head:
            masked = f"today's redaction rules changed {sealed.masked} of its events" * bool(sealed.masked)
            broken = f"it had been edited or damaged at line {sealed.broken_at}" * bool(sealed.broken_at)
            item.resealed, item.original_head = ", and ".join(filter(None, (masked, broken))), sealed.original_head
        if cid in subjects:
            item.role = "subject"
            if not sealed.lines:
                raise CrumbsError(f"Bundle {cid} has no whole event yet, so there is nothing to export.")
        if sealed.lines:
            items.append(item)
            contents[cid] = b"".join(sealed.lines)
    case = _case_file(items, contents)
    return case if len(items) == len(subjects) else _trimmed(case, source)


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
        return [source.resolve(given)[0]]
    entries = source.catalog().entries(Filter(tag=tag))
    if not entries:
        known = ", ".join(name(other, 60) for other in source.catalog().known("tag", 10)) or "none"
        raise CrumbsError(f"No bundle in {source.place} has the tag {quote(tag, 60)}. Recorded tags: {known}.")
    return [entry.id for entry in sorted(entries, key=lambda entry: entry.overview.status != "failed")]


def _trimmed(case: CaseFile, source: Source) -> CaseFile:
    """Other runs are other people's data: those without which the summaries stay the same do not leave."""
    wanted = case.summaries
    cited = {short for summary in wanted for short in _CITATION.findall(summary.text)}
    for item in case.archive.manifest.bundles:
        if item.role == "peer" and item.id.startswith(tuple(cited)):
            item.role = "cited"
    peers = [source.bundle(item.id) for item in case.archive.manifest.bundles if item.role == "peer"]
    alike = groups(peers, lambda bundle: (bundle.overview.operation, bundle.overview.status))
    for group in sorted(alike, key=len, reverse=True)[: _MOST_TRIALS // len(wanted)]:
        smaller = case.without({bundle.id for bundle in group})
        if smaller.summaries == wanted:
            case = smaller
    return case


def _case_file(items: Sequence[Item], contents: dict[str, bytes]) -> CaseFile:
    kept = {item.id: contents[item.id] for item in items}
    return CaseFile(Archive(Manifest(bundles=list(items), masks=count_masks(*kept.values())), kept))
