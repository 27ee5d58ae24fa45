"""The one way by which bundles leave a store."""

import errno
import os
import shutil
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Literal

from crumbs_core.model.lines import read_lines
from crumbs_core.storage.files.layout import StoreFolder
from crumbs_core.storage.files.ledger import Change, Ledger
from crumbs_core.storage.files.syncing import sync

_BUNDLES_PER_LOCK = 200
_PAUSE = 0.005  # writers poll for the lock, and would never find it free


def remove_bundles(
    store: StoreFolder,
    files: Mapping[str, Sequence[str]],
    op: Literal["prune", "forget"],
    sizes: Mapping[str, int] | None = None,
) -> list[Change]:
    """Enter bundles in the ledger as removed, and delete the files given for each id. Raises `StoreError`.

    The record comes first: a crash in between leaves a file to remove again, never a loss that nothing explains.
    With `sizes`, a bundle whose file no longer has its size stays.
    """
    ledger = Ledger(store)
    done: list[Change] = []
    pending = iter(files.items())
    while batch := dict(islice(pending, _BUNDLES_PER_LOCK)):
        with store.locked():
            store.ledger.mkdir(exist_ok=True, mode=0o700)
            if sizes is not None:
                batch = {bundle: paths for bundle, paths in batch.items() if _size(paths[0]) == sizes[bundle]}
            changes = [Change(op, bundle, *_last_state(paths)) for bundle, paths in batch.items()]
            try:
                ledger.append(changes)
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                _delete(store, batch)  # on a full disk, only this makes room for the record
                ledger.append(changes)
            _delete(store, batch)
            if op == "forget":  # a power cut must not bring it back
                sync([*filter(os.path.isdir, {os.path.dirname(path) for paths in batch.values() for path in paths})])
        done += changes
        time.sleep(_PAUSE)
    return done


def _size(path: str) -> int | None:
    with suppress(FileNotFoundError):
        return os.path.getsize(path)
    return None


def _delete(store: StoreFolder, files: Mapping[str, Sequence[str]]) -> None:
    for bundle, paths in files.items():
        for path in (str(store.receipt_path(bundle)), *paths):
            with suppress(FileNotFoundError):
                os.unlink(path)
        with suppress(FileNotFoundError):
            shutil.rmtree(store.received / bundle)  # the excerpts that came with it


def _last_state(paths: Sequence[str]) -> tuple[int, str]:
    """The number of lines and the last hash. A bundle can be removed even if it cannot be read."""
    count, head = 0, ""
    with suppress(OSError):
        for line in read_lines(paths[0]) if paths else ():
            if not line.torn:
                count, head = count + 1, str((line.record or {}).get("hash", ""))[:64]
    return count, head
