"""Bounded memory of recent things."""

from __future__ import annotations

from collections import OrderedDict
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")

MAX_REMEMBERED = 500
RETRY_SECONDS = 600
"""A question to a model counts as the retry of a failed one for this long."""


def remember(known: OrderedDict[K, V], key: K, value: V, limit: int = MAX_REMEMBERED) -> None:
    """Set a key, and forget the oldest one beyond the limit."""
    known[key] = value
    known.move_to_end(key)
    if len(known) > limit:
        known.popitem(last=False)
