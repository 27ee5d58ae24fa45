"""aiosqlite runs `sqlite3` in a thread per connection. Each job takes its bundle and its calling line along."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._core.spans import active, current
from crumbs_recorder._databases.origin import inherited_origin, origin
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch


def install(aiosqlite: Any) -> None:
    @patch(aiosqlite.Connection, "_execute")
    def execute(original: Any, connection: Any, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        span, line = current(), guarded(origin)()

        def job() -> Any:
            active.set(span)
            inherited_origin.set(line)
            try:
                return function(*args, **kwargs)
            finally:
                active.set(None)

        return original(connection, job)
