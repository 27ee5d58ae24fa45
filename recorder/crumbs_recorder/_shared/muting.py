"""Keeps Crumbs' own work out of the recording of a program that calls it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

muted: ContextVar[bool] = ContextVar("crumbs_muted", default=False)
"""While this is set, no event is recorded, and patched functions go straight to their originals."""


@contextmanager
def unrecorded() -> Iterator[None]:
    """Record nothing in a block, or in each call of a decorated function."""
    token = muted.set(True)
    try:
        yield
    finally:
        muted.reset(token)
