"""Finds all that a store holds of a bundle, and erases it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from crumbs_core.errors import StoreError
from crumbs_core.storage.files.attachments import attachment_files, bundles_with_attachments
from crumbs_core.storage.files.layout import StoreFolder
from crumbs_core.storage.files.ledger import Ledger
from crumbs_core.storage.files.line_files import read_lines
from crumbs_core.storage.files.removal import remove_bundles
from crumbs_core.storage.files.shares import Shares
from crumbs_core.storage.files.syncing import sync
from crumbs_core.storage.maintenance.folder import bundle_files
from crumbs_core.storage.maintenance.interface import StoredText
from crumbs_core.storage.maintenance.scanning import bundle_texts


def scan(folder: StoreFolder) -> Iterator[StoredText]:
    with_attachments = set(bundles_with_attachments(folder))
    for cid, path in chain(folder.walk(), folder.walk_excerpts()):
        with _reading(cid):
            yield from bundle_texts(cid, read_lines(path), _attachments(folder, cid) if cid in with_attachments else ())
            with_attachments.discard(cid)
    for cid in sorted(with_attachments):
        with _reading(cid):
            yield from bundle_texts(cid, (), _attachments(folder, cid))


def erase(folder: StoreFolder, ids: Collection[str]) -> None:
    """Remove bundles with their copies, excerpts and attachments, the shared pages made from them, and every index."""
    files, forgotten = files_by_bundle(folder), Ledger(folder).forgotten()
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


def _attachments(folder: StoreFolder, cid: str) -> Iterator[tuple[str, bytes]]:
    return ((path.stem, path.read_bytes()) for path in map(Path, attachment_files(folder, cid)))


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


def files_by_bundle(folder: StoreFolder) -> dict[str, list[str]]:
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
