"""Chooses the bundles that `crumbs forget` erases, by id or by a person's value."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from crumbs_core.errors import CrumbsError
from crumbs_core.storage.interface import Store
from crumbs_core.storage.maintenance.interface import Maintenance
from crumbs_core.storage.maintenance.opening import maintenance_of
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
    maintenance = maintenance_of(store)
    if not maintenance.was_created():
        with closing(Source(store)) as source:
            raise CrumbsError(source.nothing_recorded())
    named = {cid: Chosen(cid) for cid in (_resolve(store, maintenance, given) for given in ids)}
    holding = _bundles_holding(maintenance, values) if values else {}
    return list((named | holding).values())


def _bundles_holding(maintenance: Maintenance, values: Sequence[str]) -> dict[str, Chosen]:
    keys = maintenance.masking_keys()
    if not keys:
        raise CrumbsError("The store has no key, so masked values cannot be found. Set CRUMBS_KEY to its key.")
    wanted = [PersonalValue(value, keys) for value in values]
    found: dict[str, Chosen] = {}
    for stored in maintenance.scan():
        if stored.bundle not in found and any(value.is_in(stored) for value in wanted):
            found[stored.bundle] = Chosen(stored.bundle, stored.seq)
    return found


def _resolve(store: Store, maintenance: Maintenance, given: str) -> str:
    if given.strip() in ("", "latest"):  # an unset shell variable must not cost the newest bundle
        raise CrumbsError("forget needs a bundle's own id, since it cannot be undone. `crumbs list` shows the ids.")
    # These include what was forgotten or deleted by hand, whose id must not be taken for another's prefix.
    matches = sorted(maintenance.known_ids(bundle_id(given), given.strip().lower()))
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise CrumbsError(f"That id is ambiguous: it starts {', '.join(matches[:_IDS_SUGGESTED])}. Give more of it.")
    try:
        with closing(Source(store)) as source:
            return source.resolve(given)
    except CrumbsError:  # its message would repeat what may be a person's value
        raise CrumbsError(
            f"No bundle in {maintenance.place} has that id, and nothing was removed. `crumbs list` shows the ids; "
            "a person's value is given with --value."
        ) from None
