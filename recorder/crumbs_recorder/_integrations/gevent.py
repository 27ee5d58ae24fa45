"""What a request spawns with gevent, or hands to gevent's thread pool, stays in the request's bundle."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._core.spans import bind
from crumbs_recorder._execution.exceptions import record_exception
from crumbs_recorder._integrations.greenlet import hub_types, note_spawn
from crumbs_recorder._patching.hooks import patch, when_imported


def install(gevent: Any) -> None:
    gevent.Greenlet.add_spawn_callback(note_spawn)
    hub_types.append(gevent.hub.Hub)
    when_imported("gevent.threadpool", _patch_thread_pool)

    @patch(gevent.hub, "spawn_raw")
    def spawn_raw(original: Any, /, *args: Any, **kwargs: Any) -> Any:
        child = original(*args, **kwargs)
        note_spawn(child)
        return child

    gevent.spawn_raw = gevent.hub.spawn_raw

    @patch(gevent.hub.Hub, "print_exception")
    def print_exception(original: Any, hub: Any, /, context: Any, t: Any, v: Any, tb: Any) -> Any:
        """gevent calls this in the greenlet that has failed."""
        if isinstance(context, gevent.Greenlet) and isinstance(v, Exception):
            record_exception(v, handled=None, in_greenlet=True)
        return original(hub, context, t, v, tb)


def _patch_thread_pool(module: Any) -> None:
    @patch(module.ThreadPool, "spawn")
    def spawn(original: Any, pool: Any, /, func: Any, *args: Any, **kwargs: Any) -> Any:
        return original(pool, bind(func), *args, **kwargs)
