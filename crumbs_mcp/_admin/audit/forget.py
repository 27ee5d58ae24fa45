"""Removes bundles for good, chosen by id or by a person's value."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from crumbs_core.errors import CrumbsError, StoreError
from crumbs_core.storage.files.ledger import Ledger
from crumbs_core.storage.files.removal import remove_bundles
from crumbs_core.storage.files.store import FileStore
from crumbs_core.storage.files.syncing import sync
from crumbs_mcp._admin.audit.history import History
from crumbs_mcp._admin.audit.holders import Person
from crumbs_mcp._admin.audit.verify import bundle_files
from crumbs_mcp._admin.export.shares import shares
from crumbs_mcp._source import Source
from crumbs_recorder._shared.ids import bundle_id


@dataclass(frozen=True)
class Chosen:
    """A bundle to forget, and the first event that holds the value if it was chosen by one."""

    id: str
    seq: int | None = None


def choose(store: FileStore, ids: Sequence[str], values: Sequence[str]) -> list[Chosen]:
    """The bundles that are named, and those that hold any of the values. Changes nothing."""
    if not store.bundles.is_dir():
        raise CrumbsError(Source(store).nothing_recorded())
    chosen = {bundle: Chosen(bundle) for bundle in (_resolve(store, given) for given in ids)}
    people = [Person(store, value) for value in values]
    for bundle, path in chain(store.walk(), store.walk_excerpts()) if people else ():
        try:
            if line := next(filter(None, (person.first_line(path) for person in people)), None):
                chosen[bundle] = Chosen(bundle, line)
        except FileNotFoundError:
            continue
        except OSError as error:
            raise StoreError(
                f"Bundle {bundle} cannot be searched: {error.strerror}. Nothing was removed. "
                "Fix its permissions, or forget it by its id."
            ) from error
    return list(chosen.values())


def forget(store: FileStore, bundles: Sequence[str]) -> None:
    """Remove bundles with any copies of their files, the shared pages that were made from them, and every index."""
    files, gone = _files(store), Ledger(store).forgotten()
    with store.writing():
        for share in shares(store):
            if not set(share.bundles).isdisjoint(bundles):
                share.revoke()
    try:
        remove_bundles(store, {b: files.get(b, []) for b in bundles if b in files or b not in gone}, "forget")
    finally:
        _delete_indexes(store)


def _files(store: FileStore) -> dict[str, list[str]]:
    """The files of each bundle, its excerpts in other bundles' tickets included."""
    files = bundle_files(store)
    for bundle, path in store.walk_excerpts():
        files.setdefault(bundle, []).append(path)
    return files


def _delete_indexes(store: FileStore) -> None:
    """Words outlive their rows in SQLite's files, also those of bundles that were pruned, so all files go.

    An index that a server begins from here on cannot see the bundles. One that it has open is left without a name.
    Unlike `discard_indexes`, this must fail if a file stays.
    """
    with store.writing():
        for path in list(store.index.rglob("*")):
            if not path.is_dir():
                path.unlink(missing_ok=True)
        sync([folder for folder in (store.index, store.received) if folder.is_dir()])


def _resolve(store: FileStore, given: str) -> str:
    if given.strip() in ("", "latest"):  # an unset shell variable must not cost the newest bundle
        raise CrumbsError("forget needs a bundle's own id, since it cannot be undone. `crumbs list` shows the ids.")
    exact = bundle_id(given)
    if store.find(exact):
        return exact
    # The ledger also knows what was forgotten or deleted by hand, whose id must not be taken for another's prefix.
    recorded = History(store).lives
    if exact in recorded:
        return exact
    starting = {bundle for bundle in (*recorded, *_files(store)) if bundle.startswith(given.strip().lower())}
    if len(starting) == 1:
        return starting.pop()
    if starting:
        raise CrumbsError(f"That id is ambiguous: it starts {', '.join(sorted(starting)[:3])}. Give more of it.")
    try:
        return Source(store).resolve(given)
    except CrumbsError:  # its message would repeat what may be a person's value
        raise CrumbsError(
            f"No bundle in {store.path} has that id, and nothing was removed. `crumbs list` shows the ids; "
            "a person's value is given with --value."
        ) from None
