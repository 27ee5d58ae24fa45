"""A greenlet belongs to the span that spawned it. One that no library spawned follows its parent, which drives it."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

from crumbs_recorder._core import spans
from crumbs_recorder._patching.guard import guarded

hub_types: list[type] = []
"""The classes of greenlets that run an event loop. They work for every request, so they pass on no span."""

_spawned_in: WeakKeyDictionary[Any, spans.Span | None] = WeakKeyDictionary()


def install(greenlet: Any) -> None:
    getcurrent = greenlet.getcurrent
    spans.fallbacks.append(guarded(lambda: _span_of(getcurrent())))


@guarded
def note_spawn(child: Any) -> None:
    """Give a new greenlet the current span. Greenlets begin with empty context variables."""
    _spawned_in[child] = spans.current()


def _span_of(greenlet: Any) -> spans.Span | None:
    while greenlet.parent is not None and not issubclass(type(greenlet), tuple(hub_types)):
        if greenlet in _spawned_in:
            return _spawned_in[greenlet]
        greenlet = greenlet.parent
        for variable in (spans.active, spans.inherited):
            if variable in (greenlet.gr_context or ()):
                return greenlet.gr_context[variable]  # type: ignore[no-any-return]
    return None
