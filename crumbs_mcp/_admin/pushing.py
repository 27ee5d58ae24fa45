"""Copies bundles from a folder or an export to a team's store."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from crumbs_core.errors import CrumbsError
from crumbs_core.model.excerpts import seal_excerpt
from crumbs_core.model.lines import parse_lines
from crumbs_core.model.overview import Overview
from crumbs_core.storage.interface import Entry
from crumbs_core.storage.remote.adopting import MAX_HEADS, Head, ask_heads, send_parts
from crumbs_core.storage.remote.parts import Part, hash_of, identity_of, split
from crumbs_core.storage.remote.store import RemoteStore
from crumbs_ingest.pipeline.masking import Masker, load_redactor
from crumbs_ingest.pipeline.resealing import Resealed, redact_again, reseal
from crumbs_mcp._admin.export.screenshots import without_screenshots
from crumbs_mcp._source import Source

Outcome = Literal["stored", "there", "sent", "would send", "transcript", "removed", "different", "refused"]
"""`there` is for a bundle that the server had already, and `sent` for one that no read token could confirm."""

_BYTES_AT_ONCE = 8 * 2**20


@dataclass
class Pushed:
    id: str
    outcome: Outcome
    reason: str | None = None
    """Why it was refused."""
    resealed: bool = False
    """Whether the copy has other hashes than the original."""
    screenshots_left_out: bool = False


@dataclass(frozen=True)
class Permission:
    """What may leave the machine only on request."""

    transcripts: bool = False
    screenshots: bool = False
    named: frozenset[str] = frozenset()
    """The bundles whose ids were given, which go even if they are transcripts."""

    def allows(self, cid: str, overview: Overview) -> bool:
        return overview.last_turn is None or self.transcripts or cid in self.named


class Pusher:
    def __init__(self, source: Source, team: RemoteStore, permission: Permission) -> None:
        self._reader = source.reader
        self._team = team
        self._permission = permission
        self._masker = Masker(load_redactor(source.store))

    def push(self, entries: Sequence[Entry], *, dry_run: bool = False) -> Iterator[Pushed]:
        """Yield what became of each bundle. Raises `CrumbsError` if the server is lost; pushing again then goes on."""
        self._team.check_appendable([entry.id for entry in entries])
        group: dict[str, Resealed] = {}
        size = 0
        for cid, overview, _ in entries:
            if not self._permission.allows(cid, overview):
                yield Pushed(cid, "transcript")
                continue
            try:
                group[cid] = bundle = self._redacted(cid, overview)
            except CrumbsError as error:
                yield Pushed(cid, "refused", str(error))
                continue
            size += sum(map(len, [*bundle.lines, *bundle.attachments.values()]))
            if size >= _BYTES_AT_ONCE or len(group) == MAX_HEADS:
                yield from self._push_group(group, dry_run)
                group, size = {}, 0
        yield from self._push_group(group, dry_run)

    def _redacted(self, cid: str, overview: Overview) -> Resealed:
        lines = parse_lines(self._reader.sealed_lines(cid))
        bundle = reseal(cid, lines, self._reader.attachments, self._masker, lost_events=overview.missing)
        if not bundle.lines:
            raise CrumbsError("It has no whole event.")
        return bundle if self._permission.screenshots else without_screenshots(cid, bundle)

    def _push_group(self, group: dict[str, Resealed], dry_run: bool) -> Iterator[Pushed]:
        before = self._heads(group)
        outcomes = {cid: _settled(group[cid], head) for cid, head in before.items()}
        unsent = {cid: bundle for cid, bundle in group.items() if not outcomes.get(cid)}
        refused: dict[str, str] = {}
        if dry_run:
            outcomes |= dict.fromkeys(unsent, "would send")
        else:
            refused = send_parts(self._team.writing, self._parts(unsent, before))
            after = self._heads(unsent)
            for cid, bundle in unsent.items():
                if cid in refused:
                    outcomes[cid] = "refused"
                elif cid in after:
                    outcomes[cid] = (
                        "there" if cid in before and after[cid] == before[cid] else _confirmed(bundle, after[cid])
                    )
        for cid, bundle in group.items():
            resealed = bundle.head != bundle.original_head
            yield Pushed(cid, outcomes.get(cid) or "sent", refused.get(cid), resealed, bundle.lost_screenshots)

    def _heads(self, group: dict[str, Resealed]) -> dict[str, Head | None]:
        if not (group and self._team.has_read_token):
            return {}
        return ask_heads(self._team.reading, {cid: len(bundle.lines) for cid, bundle in group.items()})

    def _parts(self, group: dict[str, Resealed], heads: dict[str, Head | None]) -> Iterator[Part]:
        received = self._reader.received_commits(group)
        for cid, bundle in group.items():
            for part in split(cid, bundle.lines, bundle.attachments, _lines_in_common(bundle, heads.get(cid))):
                if part.start == 0 and cid in received:
                    part.excerpts = dict(self._excerpts(cid))
                    about = self._reader.received_commits([cid, *part.excerpts])
                    part.commits = {one: self._masker.mask_beside(one, about[one]) for one in about}
                yield part

    def _excerpts(self, subject: str) -> Iterator[tuple[str, bytes]]:
        for run in self._reader.received_excerpts(subject):
            if self._permission.allows(run.id, run.overview):
                records, _ = redact_again(run.id, [event.record for event in run.stored], {}, self._masker)
                yield run.id, b"".join(seal_excerpt(records)[0])


def _lines_in_common(bundle: Resealed, head: Head | None) -> int:
    fits = head and 0 < head.events <= len(bundle.lines) and hash_of(bundle.lines[head.events - 1]) == head.hash
    return head.events if head and fits else 0


def _settled(bundle: Resealed, head: Head | None) -> Outcome | None:
    """Return why a bundle that the server knows need not be sent."""
    if head is None:
        return "removed"
    if head.first != identity_of(bundle.lines[0]):
        return "different"
    return "there" if _lines_in_common(bundle, head) == len(bundle.lines) else None


def _confirmed(bundle: Resealed, head: Head | None) -> Outcome:
    settled = _settled(bundle, head)
    return "stored" if settled in (None, "there") else settled
