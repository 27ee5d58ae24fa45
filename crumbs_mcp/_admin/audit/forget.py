"""Chooses the bundles that `crumbs forget` erases, by id or by a person's value."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.interface import Store
from crumbs_core.storage.maintenance.erasure import known_ids, masking_keys, scan
from crumbs_core.storage.maintenance.folder import was_created
from crumbs_mcp._admin.audit.person import PersonalValue
from crumbs_mcp._source import Source
from crumbs_recorder._shared.ids import bundle_id

_IDS_SUGGESTED = 3


@dataclass(frozen=True)
class Chosen:
    """A bundle to forget. If a value chose it, `seq` is the first event that holds the value."""

    id: str
    seq: int | None = None


def choose(store: Store, ids: Sequence[str], values: Sequence[str]) -> list[Chosen]:
    """The bundles that are named, and those that hold any of the values. Changes nothing."""
    if not was_created(store):
        with closing(Source(store)) as source:
            raise CrumbsError(source.nothing_recorded())
    named = {cid: Chosen(cid) for cid in (_resolve(store, given) for given in ids)}
    holding = _bundles_holding(store, values) if values else {}
    return list((named | holding).values())


def _bundles_holding(store: Store, values: Sequence[str]) -> dict[str, Chosen]:
    keys = masking_keys(store)
    if not keys:
        raise CrumbsError(f"{store.path} has no key, so masked values cannot be found. Set CRUMBS_KEY to its key.")
    wanted = [PersonalValue(value, keys) for value in values]
    found: dict[str, Chosen] = {}
    for stored in scan(store):
        if stored.bundle not in found and any(value.is_in(stored) for value in wanted):
            found[stored.bundle] = Chosen(stored.bundle, stored.seq)
    return found


def _resolve(store: Store, given: str) -> str:
    if given.strip() in ("", "latest"):  # an unset shell variable must not cost the newest bundle
        raise CrumbsError("forget needs a bundle's own id, since it cannot be undone. `crumbs list` shows the ids.")
    exact = bundle_id(given)
    # These include what was forgotten or deleted by hand, whose id must not be taken for another's prefix.
    known = known_ids(store, exact)
    if exact in known:
        return exact
    matches = sorted(cid for cid in known if cid.startswith(given.strip().lower()))
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise CrumbsError(f"That id is ambiguous: it starts {', '.join(matches[:_IDS_SUGGESTED])}. Give more of it.")
    try:
        with closing(Source(store)) as source:
            return source.resolve(given)
    except CrumbsError:  # its message would repeat what may be a person's value
        raise CrumbsError(
            f"No bundle in {store.path} has that id, and nothing was removed. `crumbs list` shows the ids; "
            "a person's value is given with --value."
        ) from None
