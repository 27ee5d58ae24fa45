"""Reads Codex's token counts, which it writes as running totals, as a record for each response, or as both."""

from collections import Counter

from crumbs_core.model.event import mapping_of, text_of
from crumbs_ingest.importers.formats.transcripts.values import Record, integer_of

Counts = tuple[int, ...]
"""In the order of `builder.TOKEN_FIELDS`."""
_FIELDS = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")


class UsageCounter:
    """Gives the tokens of each response once, from whichever of its two reports comes first."""

    def __init__(self, thread: str) -> None:
        self.total: Record = {}
        self._thread = thread
        self._responses: set[str] = set()
        self._unpaired: Counter[tuple[str, Counts]] = Counter()

    def of_totals(self, info: Record) -> Counts | None:
        """Read a `token_count` event. The totals are repeated at will, so only a change counts."""
        total, before = mapping_of(info.get("total_token_usage")), self.total
        if not total or total == before:
            return None
        self.total = total
        if last := mapping_of(info.get("last_token_usage")):
            return self._once(_counts(last), "totals", "record")
        if self._responses:  # the difference may span several responses, which their records have counted
            return None
        grown = tuple(max(new - old, 0) for new, old in zip(_counts(total), _counts(before), strict=True))
        return self._once(grown, "totals", "record")

    def of_record(self, record: Record) -> Counts | None:
        """Read a `token_usage_record`. One that names another thread was copied from there."""
        response, usage = text_of(record.get("response_id")) or str(record), mapping_of(record.get("usage"))
        if not usage or response in self._responses or record.get("thread_id") not in (None, self._thread):
            return None
        self._responses.add(response)
        return self._once(_counts(usage), "record", "totals")

    def _once(self, counts: Counts, source: str, other: str) -> Counts | None:
        sizes = counts[:2]
        if self._unpaired[other, sizes]:
            self._unpaired[other, sizes] -= 1
            return None
        self._unpaired[source, sizes] += 1
        return counts if any(counts) else None


def _counts(usage: Record) -> Counts:
    return tuple(integer_of(usage.get(field)) or 0 for field in _FIELDS)
