"""The first step: give each draft its bundle. What only one source knows, that source has added before."""

from collections.abc import Iterable
from typing import NamedTuple

from crumbs_core.model.draft import Draft
from crumbs_recorder._shared.ids import bundle_id


class BundleDrafts(NamedTuple):
    """Some drafts of one bundle, in order."""

    id: str
    alias: str | None
    """The correlation id as it was given, if it had to be hashed into a valid id."""
    drafts: list[Draft]


def enrich(drafts: Iterable[Draft]) -> list[BundleDrafts]:
    """Group drafts by the bundle that their correlation id names."""
    by_correlation_id: dict[str, list[Draft]] = {}
    for draft in drafts:
        by_correlation_id.setdefault(draft["cid"], []).append(draft)
    bundles: dict[str, BundleDrafts] = {}
    for given, group in by_correlation_id.items():
        valid = bundle_id(given)
        if valid in bundles:
            bundles[valid].drafts.extend(group)
        else:
            bundles[valid] = BundleDrafts(valid, None if given == valid else given, group)
    return list(bundles.values())
