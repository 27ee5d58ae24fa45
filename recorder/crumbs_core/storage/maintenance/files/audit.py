"""Checks every bundle against its own chain and against the ledger. An audit takes no lock and changes nothing."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from crumbs_core.model.attachments import AttachmentKey
from crumbs_core.storage.files.attachments import (
    attachment_files,
    attachment_path,
    bundles_with_attachments,
    read_attachment,
)
from crumbs_core.storage.files.layout import StoreFolder
from crumbs_core.storage.files.ledger import Ledger
from crumbs_core.storage.files.line_files import read_lines
from crumbs_core.storage.maintenance.chains import read_chain
from crumbs_core.storage.maintenance.checks import check_chain, check_excerpt, conclude
from crumbs_core.storage.maintenance.folder import bundle_files
from crumbs_core.storage.maintenance.history import History
from crumbs_core.storage.maintenance.interface import Audit
from crumbs_core.storage.maintenance.problems import Fault, Notice, Problem


@dataclass
class _CheckedBundle:
    events: int = 0
    problems: list[Problem] = field(default_factory=list)


def audit_folder(folder: StoreFolder, saved_head: str | None) -> Audit:
    # Writers enter a change in the ledger after they have made it, so the ledger is read before the bundles.
    history = History(Ledger(folder), saved_head)
    if any(problem.is_fault for problem in history.problems):  # a writer may have been replacing a torn line
        history = History(Ledger(folder), saved_head)
    files = bundle_files(folder)
    with_attachments = set(bundles_with_attachments(folder))
    ids = sorted({*files, *history.bundles, *with_attachments})
    checked = {cid: _check_bundle(folder, cid, files.get(cid, []), history, with_attachments) for cid in ids}
    # A write or a removal may have been under way. A problem counts once a later reading of the ledger confirms it.
    for kinds in ((Fault, Notice), (Fault,)):
        doubtful = {cid for cid in ids for problem in checked[cid].problems if isinstance(problem.kind, kinds)}
        if doubtful:
            later, files = History(Ledger(folder)), bundle_files(folder)
            checked |= {
                cid: _check_bundle(folder, cid, files.get(cid, []), later, with_attachments) for cid in doubtful
            }

    problems = [*history.problems, *(problem for bundle in checked.values() for problem in bundle.problems)]
    problems += _check_excerpts(folder)
    if not history.segments and files.keys() - _being_written(folder) and not Ledger(folder).segments():
        problems = [Problem(Fault.LEDGER_MISSING, "ledger"), *(problem for problem in problems if problem.is_fault)]
    if folder.key() == "":
        problems.insert(0, Problem(Fault.KEY_EMPTY, "key"))
    events = sum(bundle.events for bundle in checked.values())
    return conclude(history, problems, len(files), events, lambda cid: _place(folder, folder.bundle_path(cid)))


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
        checked.problems += check_chain(chain, recorded, _place(folder, path), cid)
        attachments.update(chain.attachments)
    being_removed = removed and paths  # its attachments go first
    if (attachments or cid in with_attachments) and not being_removed:
        checked.problems += _check_attachments(folder, cid, attachments)
    return checked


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
    for cid, path in folder.walk_excerpts():
        with suppress(FileNotFoundError):  # it is being replaced or removed
            chain = read_chain(read_lines(path))
            receipt = folder.receipt_path(Path(path).parent.name).read_bytes()
            yield from check_excerpt(chain, receipt, _place(folder, path), cid)


def _being_written(folder: StoreFolder) -> set[str]:
    with suppress(OSError):
        return set((folder.path / "writing").read_text(encoding="ascii", errors="replace").split())
    return set()


def _unreadable(folder: StoreFolder, path: str, cid: str, error: OSError) -> Problem:
    return Problem(Fault.UNREADABLE, _place(folder, path), None, cid, {"reason": str(error.strerror)})


def _place(folder: StoreFolder, path: str) -> str:
    return os.path.relpath(path, folder.path)
