"""Reorders Claude Code's records. Its writes race, so a quick tool's result can come before its call."""

import time
from collections import deque
from collections.abc import Iterator
from itertools import islice

from crumbs_core.model.event import mapping_of, mappings_of, text_of
from crumbs_ingest.importers.formats.transcripts.builder import SECONDS_UNTIL_ABANDONED
from crumbs_ingest.importers.formats.transcripts.values import Record, parse_timestamp

_LOOK_AHEAD = 20
_RECORDS_TO_WAIT = 3


def calls_first(records: Iterator[Record]) -> Iterator[Record]:
    """Yield the records with each result after its call. Stop at a result whose call may yet be written."""
    ahead: deque[Record] = deque()
    called: set[str] = set()
    while (record := ahead.popleft() if ahead else next(records, None)) is not None:
        if missing := _ids(record, "tool_use_id") - called:
            ahead.extend(islice(records, max(_LOOK_AHEAD - len(ahead), 0)))
            if call := next((n for n, later in enumerate(ahead, 1) if missing & _ids(later, "id")), None):
                called |= missing & _ids(ahead[call - 1], "id")
                ahead.insert(call, record)
                continue
            if len(ahead) < _RECORDS_TO_WAIT and _is_recent(record):
                return
        called |= _ids(record, "id")
        yield record


def _ids(record: Record, field: str) -> set[str]:
    blocks = mappings_of(mapping_of(record.get("message")).get("content"))
    return {text_of(block[field]) for block in blocks if field in block}


def _is_recent(record: Record) -> bool:
    return 0 <= time.time() - (parse_timestamp(record.get("timestamp")) or 0) < SECONDS_UNTIL_ABANDONED
