"""What a writer starts when the store in `sys.argv[1]` is due to be measured. See `_store.upkeep`."""

import os
import sys
from dataclasses import replace

from crumbs_core.storage.files.store import FileStore
from crumbs_core.storage.files.upkeep import STEP, Upkeep, load_limits
from crumbs_mcp._admin.retention.prune import prune


def main(store: FileStore) -> None:
    os.nice(10)
    due = True
    while due:
        limits = load_limits(store)
        # Room for what is written until the next time, and for its index.
        prune(store, replace(limits, size=limits.size and int(limits.size * (1 - 2 * STEP))))
        with store.locked():
            due = Upkeep(store).tally(0, may_start=True)


main(FileStore(sys.argv[1]))
