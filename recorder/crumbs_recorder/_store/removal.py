"""The one way by which bundles leave a store."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Literal

from crumbs_recorder._format.lines import read_lines
from crumbs_recorder._store.files import Store
from crumbs_recorder._store.ledger import Change, Ledger

_BUNDLES_PER_LOCK = 200


def remove_bundles(store: Store, files: Mapping[str, Sequence[str]], op: Literal["prune", "forget"]) -> list[Change]:
    """Enter bundles in the ledger as removed, and delete the files given for each id. Raises `StoreError`.

    The record comes first: a crash in between leaves a file to remove again, never a loss that nothing explains.
    """
    ledger = Ledger(store)
    done: list[Change] = []
    pending = iter(files.items())
    while batch := list(islice(pending, _BUNDLES_PER_LOCK)):
        with store.locked():
            store.ledger.mkdir(exist_ok=True, mode=0o700)
            changes = [Change(op, bundle, *_last_state(paths)) for bundle, paths in batch]
            ledger.append(changes)
            for bundle, paths in batch:
                for path in (str(store.receipt_path(bundle)), *paths):
                    with suppress(FileNotFoundError):
                        os.unlink(path)
        done += changes
    return done


def _last_state(paths: Sequence[str]) -> tuple[int, str]:
    """The number of lines and the last hash. A bundle can be removed even if it cannot be read."""
    count, head = 0, ""
    with suppress(OSError):
        for line in read_lines(paths[0]) if paths else ():
            if not line.torn:
                count, head = count + 1, str((line.record or {}).get("hash", ""))[:64]
    return count, head
