"""Keeps one event queue for the process, and empties it before a fork, an exec or the exit."""

from __future__ import annotations

import atexit
import os
import sys
from collections.abc import Callable
from typing import Any

from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch
from crumbs_recorder._shared.settings import settings
from crumbs_recorder._transport.queue import EventQueue

OFF = bool(os.environ.get("CRUMBS_OFF"))
"""Set in the helper, which must never be recorded, and by users who want the API to do nothing."""

before_flush: list[Callable[[], None]] = []
"""Integrations that hold an event back until they know more add a function here that releases it."""

_EXIT_FLUSH_SECONDS = 4.0
_EXIT_FLUSH_ROUNDS = 8

_event_queue: EventQueue | None = None
_hooked = False


def event_queue() -> EventQueue:
    """This process's event queue."""
    global _event_queue, _hooked
    if _event_queue is None:
        settings.resolve()
        _event_queue = EventQueue()
        if not _hooked:
            _hooked = True
            _hook_exits()
    return _event_queue


def flush(timeout: float) -> bool:
    """See `crumbs_recorder.flush`."""
    _release_held()
    return _event_queue is None or _event_queue.flush(timeout, wait=float(timeout))


@guarded
def hand_over() -> None:
    """Give the helper what is queued, without waiting for it to be stored. The process may be killed next."""
    _release_held()
    if _event_queue:
        _event_queue.hand_over()


def _release_held() -> None:
    for release in before_flush:
        with guarded:
            release()


@guarded
def _drain() -> None:
    _release_held()
    if _event_queue:
        _event_queue.drain(_EXIT_FLUSH_SECONDS, _EXIT_FLUSH_ROUNDS)


@guarded
def _forget_parent() -> None:
    global _event_queue
    inherited, _event_queue = _event_queue, None
    if inherited:
        inherited.abandon()


@guarded
def _before_fork() -> None:
    if _event_queue:
        _event_queue.stop_thread()


def _hook_exits() -> None:
    @patch(os, "_exit")
    def exit_at_once(original: Any, /, *args: Any, **kwargs: Any) -> None:
        """Forked workers leave this way, which skips `atexit`."""
        try:
            _drain()
        finally:
            original(*args, **kwargs)

    for name in ("execv", "execve"):  # the other `exec` functions call these

        @patch(os, name)
        def replace_program(original: Any, /, *args: Any, **kwargs: Any) -> None:
            hand_over()
            original(*args, **kwargs)

    if os.execve.__wrapped__ in os.supports_fd:  # type: ignore[attr-defined]
        os.supports_fd.add(os.execve)
    atexit.register(_drain)
    os.register_at_fork(after_in_child=_forget_parent)
    if sys.version_info >= (3, 12):  # `fork` warns if the process has a second thread
        os.register_at_fork(before=_before_fork)
