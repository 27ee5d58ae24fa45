"""A greenlet belongs to the step that spawned it. One that no library spawned follows its parent, which drives it."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

from crumbs_recorder._core import steps
from crumbs_recorder._core.guard import guarded

hub_types: list[type] = []
"""The classes of greenlets that run an event loop. They work for every request, so they pass on no step."""

_spawned_in: WeakKeyDictionary[Any, steps.Step | None] = WeakKeyDictionary()


def install(greenlet: Any) -> None:
    getcurrent = greenlet.getcurrent
    steps.fallbacks.append(guarded(lambda: _step_of(getcurrent())))


@guarded
def note_spawn(child: Any) -> None:
    """Give a new greenlet the current step. Greenlets begin with empty context variables."""
    _spawned_in[child] = steps.current()


def _step_of(greenlet: Any) -> steps.Step | None:
    while greenlet.parent is not None and not issubclass(type(greenlet), tuple(hub_types)):
        if greenlet in _spawned_in:
            return _spawned_in[greenlet]
        greenlet = greenlet.parent
        for variable in (steps.active, steps.inherited):
            if variable in (greenlet.gr_context or ()):
                return greenlet.gr_context[variable]  # type: ignore[no-any-return]
    return None
