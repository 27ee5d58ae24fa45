"""A task that a request starts and that fails unseen. asyncio reports it only when the task is collected."""

from __future__ import annotations

import functools
from typing import Any

from crumbs_recorder._core.spans import Span, current
from crumbs_recorder._integrations._background import record_if_unseen, request_of
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch


def install(asyncio: Any) -> None:
    def start(original: Any, *args: Any, **kwargs: Any) -> Any:
        task = original(*args, **kwargs)
        with guarded:
            if (span := current()) and (request := request_of(span)) and isinstance(task, asyncio.Task):
                task.add_done_callback(functools.partial(_on_done, request))
        return task

    for name in ("create_task", "ensure_future"):
        patch(asyncio, name)(start)


@guarded
def _on_done(request: Span, task: Any) -> None:
    if isinstance(error := task._exception, Exception):
        # Whoever awaits the task is called after this, so the question is put one turn of the loop later.
        task.get_loop().call_soon(guarded(record_if_unseen), request, error, lambda: bool(task._log_traceback))
