"""Audits the stores whose ledger cannot be read."""

from collections.abc import Iterator
from contextlib import closing

from crumbs_core.errors import StoreError
from crumbs_core.model.attachments import AttachmentKey
from crumbs_core.model.lines import parse_lines
from crumbs_core.storage.archive_store import ArchiveStore
from crumbs_core.storage.interface import Entry, Filter, PageStart, Reader, Store, microseconds
from crumbs_core.storage.maintenance.chains import Chain, read_chain
from crumbs_core.storage.maintenance.interface import Audit
from crumbs_core.storage.maintenance.problems import Fault, Problem, attachment_place, bundle_place

_PAGE = 1000


class ArchiveAuditor:
    """An export was checked whole when it was opened, and it has no ledger."""

    def __init__(self, store: ArchiveStore) -> None:
        self._store = store
        self.place = store.place

    def audit(self, saved_head: str | None = None) -> Audit:
        whole = [item for item in self._store.archive.manifest.bundles if not item.excerpt]
        problems = [Problem(Fault.HEAD_UNKNOWN, "ledger")] if saved_head else []
        return Audit(len(whole), sum(item.events for item in whole), problems=problems)


class ReaderAuditor:
    """Checks each bundle that a server lists against its own chain, its listed length and its attachments."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.place = store.place

    def audit(self, saved_head: str | None = None) -> Audit:
        if saved_head:
            raise StoreError(
                f"A read token cannot check the ledger of {self.place}, so --head needs --database URL. "
                "For a local store, give --dir."
            )
        problems: list[Problem] = []
        bundles = events = 0
        with closing(self._store.reader()) as reader:
            for entry in _all_entries(reader):
                chain = read_chain(parse_lines(reader.sealed_lines(entry.id)))
                found = list(_check_listed(reader, entry, chain))
                if not found or reader.overviews([entry.id]):  # else it was pruned meanwhile
                    problems += found
                    bundles, events = bundles + 1, events + len(chain.hashes)
        return Audit(bundles, events, None, problems=problems)


def _all_entries(reader: Reader) -> Iterator[Entry]:
    start: PageStart | None = None
    while page := reader.entries(Filter(), limit=_PAGE, start=start):
        yield from page
        times = [microseconds(entry.overview.started) for entry in page]
        start = times[-1], times.count(times[-1]) + (start[1] if start and start[0] == times[-1] else 0)


def _check_listed(reader: Reader, entry: Entry, chain: Chain) -> Iterator[Problem]:
    cid, place, listed = entry.id, bundle_place(entry.id), entry.overview.events + entry.overview.missing
    if broken := chain.first_break:
        yield Problem(broken.fault, place, broken.line, cid, broken.facts, broken.later_breaks)
    elif (events := len(chain.hashes)) < listed:
        yield Problem(Fault.SHORTER_THAN_LISTED, place, events + 1, cid, {"events": events, "recorded": listed})
    for key in (AttachmentKey(cid, digest) for digest in sorted(chain.attachments)):
        if not reader.attachments([key]):
            yield Problem(Fault.ATTACHMENT_LOST, attachment_place(*key), None, cid)
