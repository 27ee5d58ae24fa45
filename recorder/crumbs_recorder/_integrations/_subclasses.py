"""Subclassing for drivers whose classes cannot be patched."""

from __future__ import annotations

import functools
from typing import Any


@functools.lru_cache(maxsize=256)
def insert_base(factory: Any, ours: type) -> Any:
    """Return the application's subclass with ours between it and the driver's, so that we see what really runs."""
    if factory is ours.__base__:
        return ours
    if not isinstance(factory, type) or issubclass(factory, ours) or not issubclass(factory, ours.__mro__[1]):
        return factory
    return type(factory.__name__, (factory, ours), {"__module__": factory.__module__})
