"""Checks every bundle of a project against its own chain and against the ledger, in one snapshot."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from psycopg import Connection

from crumbs_core.model.attachments import digest_of
from crumbs_core.storage.maintenance.chains import read_chain
from crumbs_core.storage.maintenance.checks import check_chain, check_excerpt, conclude
from crumbs_core.storage.maintenance.history import History
from crumbs_core.storage.maintenance.interface import Audit
from crumbs_core.storage.maintenance.postgres import contents
from crumbs_core.storage.maintenance.postgres.ledger import PostgresLedger
from crumbs_core.storage.maintenance.problems import Fault, Notice, Problem, attachment_place, bundle_place
from crumbs_core.storage.postgres.encoding import Damaged, decompress

_WITHOUT_CRASHES: dict[Fault | Notice, Fault] = {
    Notice.BUNDLE_NOT_IN_LEDGER: Fault.BUNDLE_UNRECORDED,
    Notice.EVENTS_NOT_IN_LEDGER: Fault.EVENTS_UNRECORDED,
    Notice.REMOVAL_UNFINISHED: Fault.REMOVED_BUT_STORED,
    Notice.TORN_LINE: Fault.LINE_NOT_JSON,
}
"""A change and its record are one transaction, so what a crash explains in a folder is a fault here."""


def audit_project(connection: Connection[Any], project: int, saved_head: str | None) -> Audit:
    ledger = PostgresLedger(connection.execute, project)
    history = History(ledger, saved_head)
    for entry in ledger.unsealed():
        history.note(entry)
    problems, stored, events = list(history.problems), set(), 0
    for bundle in contents.bundles(connection, project):
        stored.add(bundle.id)
        events += bundle.events
        problems += _check_bundle(bundle, history)
    problems += [
        Problem(Fault.BUNDLE_MISSING, bundle_place(cid), None, cid, {"events": recorded.events})
        for cid, recorded in history.bundles.items()
        if cid not in stored and not recorded.removed_by
    ]
    for cid, subject, lines, receipt in contents.excerpts(connection, project):
        problems += check_excerpt(read_chain(lines), receipt, f"excerpt {cid} of {bundle_place(subject)}", cid)
    problems = [replace(one, kind=_WITHOUT_CRASHES.get(one.kind, one.kind)) for one in problems]
    return conclude(history, problems, len(stored), events, bundle_place)


def _check_bundle(bundle: contents.StoredBundle, history: History) -> Iterator[Problem]:
    cid, place = bundle.id, bundle_place(bundle.id)
    try:
        chain = read_chain(bundle.lines)
    except Damaged:
        yield Problem(Fault.CHUNK_DAMAGED, place, None, cid)
        return
    if found := list(check_chain(chain, history.bundles.get(cid), place, cid)):
        yield from found
    elif (len(chain.hashes), chain.hashes[-1:]) != (bundle.events, [bundle.head]):
        yield Problem(Fault.ROW_EDITED, place, None, cid)
    missing = set(chain.attachments)
    for digest, stored in bundle.attachments:
        missing.discard(digest)
        if digest not in chain.attachments:
            yield Problem(Notice.ATTACHMENT_ORPHANED, attachment_place(cid, digest), None, cid)
        elif not _has_digest(stored, digest):
            yield Problem(Fault.ATTACHMENT_CHANGED, attachment_place(cid, digest), None, cid)
    for digest in sorted(missing):
        yield Problem(Fault.ATTACHMENT_MISSING, attachment_place(cid, digest), None, cid)


def _has_digest(stored: bytes, digest: str) -> bool:
    with suppress(Damaged):
        return digest_of(decompress(stored)) == digest
    return False
