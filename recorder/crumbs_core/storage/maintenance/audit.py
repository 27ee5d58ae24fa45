"""Checks every bundle against its own chain and against the ledger. An audit takes no lock and changes nothing."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from crumbs_core.model.attachments import AttachmentKey
from crumbs_core.model.event import mapping_of
from crumbs_core.model.lines import parse_line
from crumbs_core.storage.archive_store import ArchiveStore
from crumbs_core.storage.files.attachments import (
    attachment_files,
    attachment_path,
    bundles_with_attachments,
    read_attachment,
)
from crumbs_core.storage.files.layout import StoreFolder
from crumbs_core.storage.files.ledger import Ledger
from crumbs_core.storage.files.line_files import read_lines
from crumbs_core.storage.interface import Store
from crumbs_core.storage.maintenance.chains import Chain, find_mismatch, read_chain
from crumbs_core.storage.maintenance.folder import bundle_files, folder_of
from crumbs_core.storage.maintenance.history import BundleHistory, History
from crumbs_core.storage.maintenance.problems import Fault, Notice, Problem


@dataclass(frozen=True)
class Audit:
    bundles: int
    events: int
    ledger_records: int = 0
    removed: Counter[str] = field(default_factory=Counter)
    """How many bundles `prune` and `forget` have each removed."""
    head: str = ""
    """The hash of the ledger's last record."""
    saved_head_at: int | None = None
    """The number of the record whose hash is the saved head."""
    problems: list[Problem] = field(default_factory=list)


@dataclass
class _CheckedBundle:
    events: int = 0
    problems: list[Problem] = field(default_factory=list)


def audit(store: Store, saved_head: str | None = None) -> Audit:
    """With `saved_head`, the store must also be a continuation of the one that had this head."""
    if isinstance(store, ArchiveStore):  # it was checked whole when it was opened, and it has no ledger
        whole = [item for item in store.archive.manifest.bundles if not item.excerpt]
        problems = [Problem(Fault.HEAD_UNKNOWN, "ledger")] if saved_head else []
        return Audit(len(whole), sum(item.events for item in whole), problems=problems)
    folder = folder_of(store)
    with folder.reading():
        return _audit_folder(folder, saved_head)


def _audit_folder(folder: StoreFolder, saved_head: str | None) -> Audit:
    # Writers enter a change in the ledger after they have made it, so the ledger is read before the bundles.
    history = History(folder, saved_head)
    if any(problem.is_fault for problem in history.problems):  # a writer may have been replacing a torn line
        history = History(folder, saved_head)
    files = bundle_files(folder)
    with_attachments = set(bundles_with_attachments(folder))
    ids = sorted({*files, *history.bundles, *with_attachments})
    checked = {cid: _check_bundle(folder, cid, files.get(cid, []), history, with_attachments) for cid in ids}
    # A write or a removal may have been under way. A problem counts once a later reading of the ledger confirms it.
    for kinds in ((Fault, Notice), (Fault,)):
        doubtful = {cid for cid in ids for problem in checked[cid].problems if isinstance(problem.kind, kinds)}
        if doubtful:
            later, files = History(folder), bundle_files(folder)
            checked |= {
                cid: _check_bundle(folder, cid, files.get(cid, []), later, with_attachments) for cid in doubtful
            }

    problems = [*history.problems, *(problem for bundle in checked.values() for problem in bundle.problems)]
    problems += _check_excerpts(folder)
    if not history.segments and files.keys() - _being_written(folder) and not Ledger(folder).segments():
        problems = [Problem(Fault.LEDGER_MISSING, "ledger"), *(problem for problem in problems if problem.is_fault)]
    if folder.key() == "":
        problems.insert(0, Problem(Fault.KEY_EMPTY, "key"))
    if saved_head and not history.saved_head_at:
        problems.insert(0, Problem(Fault.HEAD_UNKNOWN_OR_RETIRED if history.retired else Fault.HEAD_UNKNOWN, "ledger"))
    problems += _removal_notes(folder, history)
    return Audit(
        bundles=len(files),
        events=sum(bundle.events for bundle in checked.values()),
        ledger_records=history.records,
        removed=Counter(bundle.removed_by for bundle in history.bundles.values() if bundle.removed_by),
        head=history.head,
        saved_head_at=history.saved_head_at,
        problems=problems,
    )


def _check_bundle(
    folder: StoreFolder, cid: str, paths: list[str], history: History, with_attachments: set[str]
) -> _CheckedBundle:
    recorded, checked = history.bundles.get(cid), _CheckedBundle()
    removed = bool(recorded and recorded.removed_by)
    if recorded and not removed and not paths:
        place = _place(folder, folder.bundle_path(cid))
        return _CheckedBundle(0, [Problem(Fault.BUNDLE_MISSING, place, None, cid, {"events": recorded.events})])
    attachments: set[str] = set()
    for path in paths:
        try:
            chain = read_chain(read_lines(path))
        except OSError as error:
            if not (removed and isinstance(error, FileNotFoundError)):
                checked.problems.append(_unreadable(folder, path, cid, error))
            continue
        checked.events = len(chain.hashes)
        checked.problems += _check_chain(chain, recorded, _place(folder, path), cid)
        attachments.update(chain.attachments)
    being_removed = removed and paths  # its attachments go first
    if (attachments or cid in with_attachments) and not being_removed:
        checked.problems += _check_attachments(folder, cid, attachments)
    return checked


def _check_chain(chain: Chain, recorded: BundleHistory | None, place: str, cid: str) -> Iterator[Problem]:
    if broken := chain.first_break or find_mismatch(chain, recorded.states if recorded else []):
        yield Problem(broken.fault, place, broken.line, cid, broken.facts, broken.later_breaks)
        return
    if recorded is None:
        yield Problem(Notice.BUNDLE_NOT_IN_LEDGER, place, None, cid)
    elif recorded.removed_by:
        yield Problem(Notice.REMOVAL_UNFINISHED, place, None, cid, {"removed_by": recorded.removed_by})
    elif len(chain.hashes) > recorded.events:
        facts = {"events": len(chain.hashes) - recorded.events}
        yield Problem(Notice.EVENTS_NOT_IN_LEDGER, place, recorded.events + 1, cid, facts)
    if chain.torn:
        yield Problem(Notice.TORN_LINE, place, len(chain.hashes) + 1, cid)


def _check_attachments(folder: StoreFolder, cid: str, digests: set[str]) -> Iterator[Problem]:
    keys = [AttachmentKey(cid, digest) for digest in sorted(digests)]
    named = {attachment_path(folder, key): key for key in keys}
    for path, key in named.items():
        try:
            if read_attachment(folder, key) is None:
                yield Problem(Fault.ATTACHMENT_CHANGED, _place(folder, path), None, cid)
        except FileNotFoundError:
            yield Problem(Fault.ATTACHMENT_MISSING, _place(folder, path), None, cid)
        except OSError as error:
            yield _unreadable(folder, path, cid, error)
    for path in attachment_files(folder, cid):
        if path not in named:
            yield Problem(Notice.ATTACHMENT_ORPHANED, _place(folder, path), None, cid)


def _check_excerpts(folder: StoreFolder) -> Iterator[Problem]:
    """An excerpt is in no ledger. The receipt of the bundle that it came with names its last hash."""
    for cid, path in folder.walk_excerpts():
        with suppress(FileNotFoundError):  # it is being replaced or removed
            chain = read_chain(read_lines(path))
            receipt = parse_line(folder.receipt_path(Path(path).parent.name).read_bytes()) or {}
            if chain.first_break:
                yield Problem(Fault.EXCERPT_EDITED, _place(folder, path), chain.first_break.line, cid)
            elif chain.hashes[-1:] != [mapping_of(receipt.get("excerpts")).get(cid)]:
                yield Problem(Fault.EXCERPT_REPLACED, _place(folder, path), None, cid)


def _removal_notes(folder: StoreFolder, history: History) -> Iterator[Problem]:
    """The removals that limit what a saved head proves."""
    if history.retired:
        yield Problem(Notice.SEGMENTS_RETIRED, "ledger", facts={"segments": history.retired})
    for cid, op in history.removed_after_saved_head.items():
        note = Notice.REMOVED_AFTER_HEAD if history.bundles[cid].removed_by else Notice.REWRITTEN_AFTER_HEAD
        yield Problem(note, _place(folder, folder.bundle_path(cid)), None, cid, {"removed_by": op})


def _being_written(folder: StoreFolder) -> set[str]:
    with suppress(OSError):
        return set((folder.path / "writing").read_text(encoding="ascii", errors="replace").split())
    return set()


def _unreadable(folder: StoreFolder, path: str, cid: str, error: OSError) -> Problem:
    return Problem(Fault.UNREADABLE, _place(folder, path), None, cid, {"reason": str(error.strerror)})


def _place(folder: StoreFolder, path: str) -> str:
    return os.path.relpath(path, folder.path)
