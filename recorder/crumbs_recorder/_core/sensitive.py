"""Values that the application has marked as sensitive. They travel with events as `secrets`, which is never stored."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Iterator
from types import FrameType
from typing import Any
from weakref import WeakKeyDictionary

from crumbs_recorder._core import spans
from crumbs_recorder._core.frames import locate
from crumbs_recorder._core.spans import Span, current
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import hidden_fields, real
from crumbs_recorder._shared.hidden_fields import MASK
from crumbs_recorder._shared.snapshot import snapshot

_MAX_IN_RUN = 500
_MAX_OUTSIDE = 50
_SMALLEST_NUMBER = 1000
_SHORTEST_SECRET = 8
_ROOT_KINDS = ("http.server", "test", "span")
_MARKER = re.compile(r"^<\d+ bytes> |^<[^<>]*>$|<cut: [^<>]*>$")

mark_readers: list[Callable[[FrameType], tuple[str, ...] | None]] = []
"""Each gives the names of the variables that a frame marks for itself and its callees. An empty tuple marks all."""

marking_functions: set[str] = set()
"""The names of the functions whose frames may mark anything. So may those of all coroutines."""
IS_COROUTINE = 0x80

_unsent: WeakKeyDictionary[Span, list[str]] = WeakKeyDictionary()
"""For each request or run, the values that no event inside it has carried yet."""
_fields: WeakKeyDictionary[Span, set[str]] = WeakKeyDictionary()
"""For each request, the names of the marked fields of its body."""
_outside: dict[str, None] = {}
"""The latest values from outside any request or run. They are mostly settings, and so hold for all later ones."""


@guarded
def declare(value: object, within: Span | None = None) -> None:
    """Have the texts and numbers in a value masked throughout a request or run, by default the current one."""
    texts = list(_texts(snapshot(value)))
    if not texts:
        return
    _send_with_events()
    span = within or current()
    if span is None:
        _outside.update(dict.fromkeys(texts))
        for oldest in list(_outside)[:-_MAX_OUTSIDE]:
            _outside.pop(oldest, None)
        return
    known = span.root.event.setdefault("secrets", [])
    new = [text for text in texts if text not in known]
    known += new
    del known[:-_MAX_IN_RUN]
    unsent = _unsent.setdefault(span.root, [])
    unsent += new
    del unsent[:-_MAX_IN_RUN]


def declare_fields(names: Iterable[str], request: Span) -> None:
    """Have these keys masked in the locals of a request's exceptions. A short value is not known by its text."""
    _fields.setdefault(request, set()).update(names)


def mask_fields(copied: Any, within: Span | None) -> Any:
    """A snapshot with a mask under each key that was declared for a span's request."""
    names = _fields.get(within.root) if within else None
    if names and type(copied) is list:
        return [mask_fields(item, within) for item in copied]
    if names and type(copied) is dict:
        return {key: MASK if key in names and item else mask_fields(item, within) for key, item in copied.items()}
    return copied


def _texts(copied: Any) -> Iterator[str]:
    """The leaves of a snapshot, without its markers. Only large integers count: other numbers occur everywhere."""
    if type(copied) is dict:
        copied = [item for name, item in copied.items() if name not in ("__type__", "<cut>")]
    if type(copied) is list:
        for item in copied:
            yield from _texts(item)
    elif type(copied) is str and (text := _MARKER.sub("", copied)):
        yield text
    elif type(copied) is int and abs(copied) >= _SMALLEST_NUMBER:
        yield str(copied)


@functools.cache
def _send_with_events() -> None:
    spans.event_hooks.append(_add_secrets)


@guarded
def _add_secrets(event: dict[str, Any], span: Span | None) -> None:
    """The next event carries new values, because the helper does not wait long for the end of a request."""
    frame = real.getframe(2)
    if mark_readers and _marking_frames(frame):
        marks_at(frame, span)
    if span is not None:
        secrets = _unsent.pop(root, None) if "secrets" in (root := span.root).event else None
    elif event["kind"] in _ROOT_KINDS:  # a password such as "postgres" would be masked wherever the word is used
        secrets = [text for text in list(_outside) if not _may_be_a_word(text)]
    else:
        secrets = list(_outside)
    if secrets:
        event["secrets"] = secrets


def _may_be_a_word(text: str) -> bool:
    return len(text) < _SHORTEST_SECRET or (text.isalpha() and text.islower())


class Marks:
    """The variables that are marked on the way down a stack. A mark holds for its frame and all that this calls."""

    def __init__(self) -> None:
        self.everything = False
        self.names: set[str] = set()

    def enter(self, frame: FrameType) -> None:
        """Go on to the next inner frame."""
        for read in mark_readers:
            names = read(frame)
            if names is not None:
                self.everything = self.everything or not names
                self.names.update(names)

    def __contains__(self, name: object) -> bool:
        return self.everything or name in self.names

    def declare_values(self, frame: FrameType, within: Span | None) -> None:
        """Declare a frame's marked variables. Of a library's frame only named ones count: it is full of plain words."""
        file = frame.f_code.co_filename
        everything = self.everything and locate(file)[1] and "-packages/" not in file
        if everything or self.names:
            for name, value in list(frame.f_locals.items()):
                if name in self.names or (everything and name.isidentifier()):  # not the probes' `@call`
                    declare(value, within)


def marks_at(frame: FrameType | None, within: Span | None) -> Marks:
    """The marks that hold in a frame. The marked values in it and in its callers are declared."""
    marks, frames = Marks(), []
    marking = _marking_frames(frame) if mark_readers else []
    while frame and marking:
        frames.append(frame)
        frame = None if frame is marking[-1] else frame.f_back
    for marked in reversed(frames):
        marks.enter(marked)
        marks.declare_values(marked, within)
    return marks


def _marking_frames(frame: FrameType | None) -> list[FrameType]:
    """Those of a frame and its callers that mark anything. This runs for every event, so most are only glanced at."""
    found = []
    while frame is not None:
        code = frame.f_code
        if (code.co_name in marking_functions or code.co_flags & IS_COROUTINE) and is_marking(frame):
            found.append(frame)
        frame = frame.f_back
    return found


def is_marking(frame: FrameType) -> bool:
    """Whether this very frame marks anything."""
    for read in mark_readers:  # noqa: SIM110 - a generator is slower
        if read(frame) is not None:
            return True
    return False


def read_marks_with(reader: Callable[[FrameType], tuple[str, ...] | None], functions: Iterable[str]) -> None:
    """Look for a framework's marks in each exception, and on the stack whenever any other event is recorded."""
    marking_functions.update(functions)
    mark_readers.append(reader)
    _send_with_events()


hidden_fields.listeners.append(declare)
