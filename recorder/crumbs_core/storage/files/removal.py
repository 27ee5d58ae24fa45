"""Removes bundles from a store. Pruning and forgetting both go through here."""

import errno
import os
import shutil
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Literal

from crumbs_core.model.lines import claimed_hash
from crumbs_core.storage.files.attachments import delete_attachments
from crumbs_core.storage.files.layout import StoreFolder
from crumbs_core.storage.files.ledger import Ledger
from crumbs_core.storage.files.line_files import read_lines
from crumbs_core.storage.files.syncing import sync
from crumbs_core.storage.ledgers import LedgerEntry

_BUNDLES_PER_LOCK = 500
_PAUSE = 0.005  # writers poll for the lock, and would never find it free without a pause
_HASH_LENGTH = 64


def remove_bundles(
    folder: StoreFolder,
    files: Mapping[str, Sequence[str]],
    op: Literal["prune", "forget"],
    expected_sizes: Mapping[str, int] | None = None,
) -> list[str]:
    """Record the removal of bundles in the ledger, and delete the files given for each. Returns the removed ids.

    The record comes first, so a crash leaves a file to remove again, and never a loss that nothing explains.
    With `expected_sizes`, a bundle whose file has changed in size stays. Raises `StoreError`.
    """
    ledger = Ledger(folder)
    removed: list[str] = []
    pending = iter(files.items())
    while batch := dict(islice(pending, _BUNDLES_PER_LOCK)):
        # A file that still has its size under the lock is unchanged, so it can be read while others write.
        states = {} if expected_sizes is None else {cid: _last_state(paths[0]) for cid, paths in batch.items()}
        with folder.locked():
            folder.ledger.mkdir(exist_ok=True, mode=0o700)
            if expected_sizes is not None:
                batch = {cid: paths for cid, paths in batch.items() if _size(paths[0]) == expected_sizes[cid]}
            else:
                states = {cid: _last_state(paths[0]) if paths else (0, "") for cid, paths in batch.items()}
            records = [LedgerEntry(op, cid, *states[cid]) for cid in batch]
            changed_folders: set[str] = set()
            try:
                ledger.append(records)
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                changed_folders = _delete(folder, batch)  # on a full disk, only this makes room for the records
                ledger.append(records)
            changed_folders |= _delete(folder, batch)
            if op == "forget":  # a power cut must not bring it back
                sync([*filter(os.path.isdir, changed_folders)])
        removed += batch
        time.sleep(_PAUSE)
    return removed


def _size(path: str) -> int | None:
    with suppress(FileNotFoundError):
        return os.path.getsize(path)
    return None


def _delete(folder: StoreFolder, files: Mapping[str, Sequence[str]]) -> set[str]:
    """Delete bundles with their attachments, receipts, excerpts and surveys. Returns the folders that this changed."""
    changed = {str(folder.received)}
    has_received = folder.received.is_dir()
    for cid, paths in files.items():
        if parent := delete_attachments(folder, cid):
            changed.add(parent)
        receipts = [str(folder.receipt_path(cid))] if has_received else []
        for path in (*receipts, *paths, str(folder.survey_path(cid))):
            with suppress(FileNotFoundError):
                os.unlink(path)
        if has_received:
            with suppress(FileNotFoundError):
                shutil.rmtree(folder.received / cid)
        changed.update(map(os.path.dirname, paths))
    return changed


def _last_state(path: str) -> tuple[int, str]:
    """The number of lines and the last hash. A bundle can be removed even if it cannot be read."""
    count, head = 0, ""
    with suppress(OSError):
        for line in read_lines(path):
            if not line.torn:
                count, head = count + 1, claimed_hash(line)[:_HASH_LENGTH]
    return count, head
