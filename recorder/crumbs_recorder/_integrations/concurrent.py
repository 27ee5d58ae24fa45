"""A job in a thread pool belongs to the bundle that submitted it, not to the one that started the pool's thread."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from crumbs_recorder._core.spans import current, run_within
from crumbs_recorder._patching.hooks import patch, when_imported


def install(concurrent: Any) -> None:
    when_imported("concurrent.futures.thread", _patch_pool)


def _patch_pool(module: Any) -> None:
    @patch(module._WorkItem, "__init__")
    def remember(original: Any, item: Any, *args: Any, **kwargs: Any) -> None:
        original(item, *args, **kwargs)
        item._crumbs_span = current()

    @patch(module._WorkItem, "run")
    def run(original: Callable[..., None], item: Any, *args: Any) -> None:
        run_within(getattr(item, "_crumbs_span", None), original, item, *args)
