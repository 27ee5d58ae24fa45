"""Finds all that a store holds of a bundle, and erases it."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from crumbs_core.errors import StoreError
from crumbs_core.model.attachments import attachment_ref
from crumbs_core.model.excerpts import SUSPECTS_KEY
from crumbs_core.storage.files.attachments import attachment_files, bundles_with_attachments
from crumbs_core.storage.files.layout import StoreFolder
from crumbs_core.storage.files.ledger import Ledger
from crumbs_core.storage.files.line_files import read_lines
from crumbs_core.storage.files.removal import remove_bundles
from crumbs_core.storage.files.shares import Shares
from crumbs_core.storage.files.syncing import sync
from crumbs_core.storage.interface import Store
from crumbs_core.storage.maintenance.folder import bundle_files, folder_of
from crumbs_core.storage.maintenance.history import History


class StoredText(NamedTuple):
    """A line of a bundle or an excerpt, the content of an attachment, or the suspects of a received bundle."""

    bundle: str
    seq: int | None
    """The line's number. An attachment has that of the event which names it, and an orphaned one has None."""
    raw: bytes
    event: dict[str, Any] | None
    """None for all but a valid line."""


def scan(store: Store) -> Iterator[StoredText]:
    """All that was recorded, also what is damaged or orphaned. Raises `StoreError` if any of it cannot be read."""
    folder = folder_of(store)
    with_attachments = set(bundles_with_attachments(folder))
    for cid, path in chain(folder.walk(), folder.walk_excerpts()):
        named_at: dict[str, int] = {}
        with _reading(cid):
            for number, line in enumerate(read_lines(path), 1):
                if ref := attachment_ref(line.record):
                    named_at.setdefault(ref.sha256, number)
                yield StoredText(cid, number, line.raw, line.record)
        if cid in with_attachments:
            with_attachments.remove(cid)
            yield from _scan_attachments(folder, cid, named_at)
    for cid in sorted(with_attachments):
        yield from _scan_attachments(folder, cid, {})
    yield from _scan_received_suspects(store)


def masking_keys(store: Store) -> set[str]:
    """The keys that may have made the store's masks. Some writers may have had `$CRUMBS_KEY`, and others not."""
    keys = {store.key()}
    with suppress(OSError):
        keys.add((folder_of(store).path / "key").read_text(encoding="utf-8").strip())
    return {key for key in keys if key}


def known_ids(store: Store, exact: str) -> set[str]:
    """The id of every bundle that the store holds any part of, or that the ledger names.

    If a bundle has the id `exact`, only that id is returned, which spares reading the ledger.
    """
    folder = folder_of(store)
    return {exact} if folder.find(exact) else {*_files(folder), *History(folder).bundles}


def erase(store: Store, ids: Collection[str]) -> None:
    """Remove bundles with their copies, excerpts and attachments, the shared pages made from them, and every index."""
    folder = folder_of(store)
    files, forgotten = _files(folder), Ledger(folder).forgotten()
    shares = Shares(folder)
    for share in shares.all():
        if not set(share.bundles).isdisjoint(ids):
            shares.revoke(share)
    try:
        remove_bundles(
            folder, {cid: files.get(cid, []) for cid in ids if cid in files or cid not in forgotten}, "forget"
        )
    finally:
        _delete_indexes(folder)


def _scan_attachments(folder: StoreFolder, cid: str, named_at: dict[str, int]) -> Iterator[StoredText]:
    with _reading(cid):
        for path in map(Path, attachment_files(folder, cid)):
            yield StoredText(cid, named_at.get(path.stem), path.read_bytes(), None)


def _scan_received_suspects(store: Store) -> Iterator[StoredText]:
    """The suspects that came with an export quote values of passing runs, whose calls did not come."""
    with closing(store.reader()) as reader:
        received = reader.received_commits([cid for cid, _ in folder_of(store).walk()])
    for cid, about in received.items():
        if SUSPECTS_KEY in about:
            yield StoredText(cid, None, orjson.dumps(about[SUSPECTS_KEY]), None)


@contextmanager
def _reading(cid: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:  # it was pruned meanwhile
        pass
    except OSError as error:
        raise StoreError(
            f"Bundle {cid} cannot be searched: {error.strerror}. Nothing was removed. "
            "Fix its permissions, or forget it by its id."
        ) from error


def _files(folder: StoreFolder) -> dict[str, list[str]]:
    """The files with each bundle's events. A bundle of which only attachments are left has an empty list."""
    files: dict[str, list[str]] = {cid: [] for cid in bundles_with_attachments(folder)} | bundle_files(folder)
    for cid, path in folder.walk_excerpts():
        files.setdefault(cid, []).append(path)
    return files


def _delete_indexes(folder: StoreFolder) -> None:
    """Words outlive their rows in SQLite's files, also those of pruned bundles, so every file is deleted.

    An index that a server begins from here on cannot see the bundles, and one that it has open is left without a name.
    A file that cannot be deleted is an error.
    """
    with folder.writing():
        for path in list(folder.index.rglob("*")):
            if not path.is_dir():
                path.unlink(missing_ok=True)
        if folder.index.is_dir():
            sync([folder.index])
