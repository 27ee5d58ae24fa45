"""Spares the walk the records of a list that repeat, as the queries of one run do."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import orjson


def mask_records(records: Iterable[Any], mask: Callable[[Any], Any]) -> Iterator[Any]:
    """Yield `mask(record)` for each. One that repeats an earlier record with nothing to mask is only copied."""
    harmless: set[bytes] = set()
    for record in records:
        try:
            encoded = orjson.dumps(record)
            copy = orjson.loads(encoded)
        except (TypeError, ValueError):
            yield mask(record)
            continue
        if copy != record:  # JSON has changed a type, as that of a UUID, and the rules depend on types
            yield mask(record)
        elif encoded in harmless:
            yield copy
        else:
            masked = mask(record)
            if masked == record:
                harmless.add(encoded)
            yield masked
