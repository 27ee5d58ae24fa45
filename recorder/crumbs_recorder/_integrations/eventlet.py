"""What a request spawns with eventlet, or hands to eventlet's thread pool, stays in the request's bundle."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._core.spans import bind, run_within
from crumbs_recorder._execution.exceptions import record_exception
from crumbs_recorder._integrations.greenlet import note_spawn
from crumbs_recorder._patching.hooks import patch, when_imported


def install(eventlet: Any) -> None:
    when_imported("eventlet.hubs.hub", _patch_hub)
    when_imported("eventlet.tpool", _patch_thread_pool)

    @patch(eventlet.greenthread.GreenThread, "__init__")
    def create(original: Any, thread: Any, /, *args: Any, **kwargs: Any) -> None:
        original(thread, *args, **kwargs)
        note_spawn(thread)

    @patch(eventlet.greenthread.GreenThread, "main")
    def main(original: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return original(*args, **kwargs)
        except Exception as error:
            record_exception(error, handled=None, in_greenlet=True)
            raise

    @patch(eventlet.greenthread, "_spawn_n")
    def spawn_n(original: Any, /, *args: Any, **kwargs: Any) -> Any:
        timer, child = original(*args, **kwargs)
        note_spawn(child)
        return timer, child


def _patch_hub(module: Any) -> None:
    @patch(module.BaseHub, "run")
    def run(original: Any, /, *args: Any, **kwargs: Any) -> Any:
        return run_within(None, original, *args, **kwargs)


def _patch_thread_pool(module: Any) -> None:
    @patch(module, "execute")
    def execute(original: Any, /, meth: Any, *args: Any, **kwargs: Any) -> Any:
        return original(bind(meth), *args, **kwargs)
