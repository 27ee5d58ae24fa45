"""Follows the index from a read of a cache to the write that stored its value."""

from dataclasses import dataclass

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.keys import entry_key
from crumbs_core.model.kinds import Cache
from crumbs_core.model.origin import may_share_data
from crumbs_core.storage.interface import KeyQuery
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import SECRET, is_opaque, leaves

_WRITES_PER_KEY = 4
_MAX_READS = 40
_TTL_SLACK_SECONDS = 1


@dataclass(frozen=True)
class Written:
    """The write whose value a read got."""

    bundle: Bundle
    event: Cache
    age_ms: float
    ttl: float | None
    """The seconds for which it was to last, if that is known. A later command of its run may have set them."""

    @property
    def run(self) -> Run:
        return Run.around(self.bundle, self.event)


def writers(case: Case) -> dict[Cache, Written]:
    """Return the write behind each of the first hits of the bundle's entries, where the store shows it."""
    return case.derived(_writers)


def _writers(case: Case) -> dict[Cache, Written]:
    hits = [read for read in case.bundle.of(Cache) if _is_traceable(read)]
    first_hits = {(read.store, read.key, read.digest): read for read in reversed(hits)}
    reads = sorted(first_hits.values(), key=lambda read: read.ts)[:_MAX_READS]
    if reads:
        case.source.lookup([query for read in reads for query in _queries(read)])  # in one batch
    return {read: written for read in reads if (written := writer_of(case, read))}


def _is_traceable(read: Cache) -> bool:
    """All secrets have one mask, so a key with one in it could be anybody's."""
    return bool(read.hit and read.key) and SECRET not in read.key


def _queries(read: Cache) -> list[KeyQuery]:
    limits = ((read.key, _WRITES_PER_KEY), ("", 1))
    return [KeyQuery(entry_key(read, key), before=read.end, limit=limit) for key, limit in limits]


def writer_of(case: Case, read: Cache) -> Written | None:
    """Return the last write before a hit, if it is of the same value. One that may be on its way is passed over."""
    if not _is_traceable(read):
        return None
    writes, clearings = case.source.lookup(_queries(read))
    for bundle, write in case.source.referenced(writes):
        if not isinstance(write, Cache) or not may_share_data(read, write):
            continue
        if not bundle.overview.shares_environment(case.bundle.overview):
            continue
        if write.operation == "set" and _is_same_value(read, write):
            if any(cleared.ts > write.ts for cleared in clearings):
                clearing = next(case.source.referenced(clearings), (None, None))[1]
                if not (clearing and Cache.key.of(clearing)):  # one with a pattern may have left the entry
                    return None
            return _written(bundle, write, read)
        if write.end < read.ts and not _is_of_other_fields(read, write):
            return None
    return None


def _written(bundle: Bundle, write: Cache, read: Cache) -> Written:
    same_entry = (one for one in bundle.of(Cache) if (one.store, one.key) == (write.store, write.key))
    ttls = [one.ttl for one in same_entry if write.ts <= one.ts <= read.ts and type(one.ttl) in (int, float)]
    age = max(0, read.ts - write.ts)
    # An entry that has outlived its time was renewed by a command that is not known here.
    return Written(bundle, write, age * 1000, ttls[-1] if ttls and age <= ttls[-1] + _TTL_SLACK_SECONDS else None)


def _is_same_value(read: Cache, write: Cache) -> bool:
    """Without digests, the stored values must be equal, and whole but for the secrets among their fields."""
    if read.digest and read.digest == write.digest:
        return True
    if _is_hash(read) and _is_hash(write):
        as_text = {field: str(held) for field, held in write.value.items()}
        return _is_whole(read.value) and all(as_text.get(field) == str(held) for field, held in read.value.items())
    return not (read.digest and write.digest) and _is_whole(read.value) and read.value == write.value


def _is_hash(event: Cache) -> bool:
    return event.command.startswith("H") and isinstance(event.value, dict)


def _is_of_other_fields(read: Cache, write: Cache) -> bool:
    return _is_hash(read) and _is_hash(write) and read.value.keys().isdisjoint(write.value)


def _is_whole(value: object) -> bool:
    parts = [part for _, part in leaves(value) if part is not None]
    is_cut = any(
        is_opaque(part) or any(sign in str(part) for sign in ("<cut", " bytes>", "<dropped")) for part in parts
    )
    return not is_cut and any(part != SECRET for part in parts)
