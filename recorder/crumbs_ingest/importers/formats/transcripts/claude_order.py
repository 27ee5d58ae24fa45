"""Claude Code's writes race, so that a quick tool's result can stand in the file before its call."""

import time
from collections import deque
from collections.abc import Iterator
from itertools import islice

from crumbs_ingest.importers.formats.transcripts.run import GIVEN_UP_AFTER
from crumbs_ingest.importers.formats.transcripts.values import Record, mapping, mappings, seconds, text

_LOOK_AHEAD = 20
_WAITED_FOR = 3


def calls_first(records: Iterator[Record]) -> Iterator[Record]:
    """The records with each result after its call. It stops at a result whose call may yet be written."""
    ahead: deque[Record] = deque()
    called: set[str] = set()
    while (record := ahead.popleft() if ahead else next(records, None)) is not None:
        if missing := _ids(record, "tool_use_id") - called:
            ahead.extend(islice(records, max(_LOOK_AHEAD - len(ahead), 0)))
            if call := next((n for n, later in enumerate(ahead, 1) if missing & _ids(later, "id")), None):
                called |= missing & _ids(ahead[call - 1], "id")
                ahead.insert(call, record)
                continue
            if len(ahead) < _WAITED_FOR and _is_recent(record):
                return
        called |= _ids(record, "id")
        yield record


def _ids(record: Record, field: str) -> set[str]:
    blocks = mappings(mapping(record.get("message")).get("content"))
    return {text(block[field]) for block in blocks if field in block}


def _is_recent(record: Record) -> bool:
    return 0 <= time.time() - (seconds(record.get("timestamp")) or 0) < GIVEN_UP_AFTER
