"""A job in a thread pool belongs to the bundle that submitted it, not to the one that started the pool's thread."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from crumbs_recorder._core.spans import Span, current, run_within
from crumbs_recorder._integrations._background import record_if_unseen, request_of
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch, when_imported

_POOL = "concurrent.futures.thread"


def install(concurrent: Any) -> None:
    when_imported(_POOL, _patch_pool)


def _patch_pool(module: Any) -> None:
    @patch(module._WorkItem, "__init__")
    def remember(original: Any, item: Any, *args: Any, **kwargs: Any) -> None:
        original(item, *args, **kwargs)
        item._crumbs_span = current()

    @patch(module._WorkItem, "run")
    def run(original: Callable[..., None], item: Any, *args: Any) -> None:
        span, future = getattr(item, "_crumbs_span", None), item.future
        run_within(span, original, item, *args)
        if span and future._exception is not None:
            _note_failure(span, future)

    @patch(module._base.Future, "exception")
    def exception(original: Any, future: Any, /, *args: Any, **kwargs: Any) -> Any:
        future._crumbs_asked = True
        return original(future, *args, **kwargs)


@guarded
def _note_failure(span: Span, future: Any) -> None:
    if (request := request_of(span)) and not future._done_callbacks:
        record_if_unseen(request, future._exception, lambda: _is_unseen(future))


def _is_unseen(future: Any) -> bool:
    traceback = future._exception.__traceback__  # it begins in the pool's worker, until `result` raises the error again
    unraised = traceback is not None and traceback.tb_frame.f_globals.get("__name__") == _POOL
    return unraised and not hasattr(future, "_crumbs_asked")
