"""The process's outbox, through fork and exit."""

from __future__ import annotations

import atexit
import functools
import os
from collections.abc import Callable
from typing import NoReturn

from crumbs_recorder._app.guard import guarded
from crumbs_recorder._app.outbox import Outbox
from crumbs_recorder._app.settings import settings

OFF = bool(os.environ.get("CRUMBS_OFF"))
"""Set in the helper, which must never be recorded, and by users who want the API to do nothing."""

before_flush: list[Callable[[], None]] = []
"""Integrations that hold an event back until they know more add a function here that lets it go."""

_outbox: Outbox | None = None
_hooked = False


def outbox() -> Outbox:
    """This process's outbox."""
    global _outbox, _hooked
    if _outbox is None:
        settings.resolve()
        _outbox = Outbox()
        if not _hooked:
            _hooked = True
            _hook_exits()
    return _outbox


def flush(timeout: float) -> bool:
    """See `crumbs_recorder.flush`."""
    _release_held()
    return _outbox is None or _outbox.flush(timeout)


def _release_held() -> None:
    for release in before_flush:
        with guarded:
            release()


@guarded
def _drain() -> None:
    _release_held()
    if _outbox:
        _outbox.drain(patience=4.0, rounds=8)
        _outbox.exiting = True


@guarded
def _forget_parent() -> None:
    global _outbox
    inherited, _outbox = _outbox, None
    if inherited:
        inherited.abandon()


def _hook_exits() -> None:
    exit_at_once = os._exit

    @functools.wraps(exit_at_once)
    def drain_and_exit(status: int) -> NoReturn:
        """Forked workers leave through `os._exit`, which skips `atexit`."""
        try:
            _drain()
        finally:
            exit_at_once(status)

    os._exit = drain_and_exit
    atexit.register(_drain)
    os.register_at_fork(after_in_child=_forget_parent)
