"""The files of another store. Its bundles keep their ids and hashes; its other files are never read as logs."""

import re

from crumbs_ingest.importers.errors import NotForImport
from crumbs_ingest.importers.file import File

NAME = "Crumbs store"
ORDER = 3

_EVENT = re.compile(rb'\s*\{"v": ?\d+, ?"cid": ?"[a-z0-9_-]+", ?"seq":')
_LEDGER = re.compile(rb'\s*\{"v":\d+,"ts":"[^"]+","op":"\w+","bundle":')
_KEY = re.compile(rb"[0-9a-f]{64}\s*")


def recognise(file: File) -> bool:
    """Whether it is a bundle, which the driver then hands to `StoreCopy`."""
    if _LEDGER.match(file.head):
        raise NotForImport("it is the ledger of a store; import the store's folder, or its bundles")
    if _KEY.fullmatch(file.head):
        raise NotForImport("it looks like the key of a store, which is never imported")
    if _EVENT.match(file.head):
        return True
    # Its first line may be the damaged one.
    return file.name.endswith(".jsonl") and f'\n{{"v":1,"cid":"{file.name[:-6]}"'.encode(errors="replace") in file.head
