"""Shows a request's or a reply's body to its event, as the application reads it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch

listeners: dict[Any, Callable[[bytes, bool], None]] = {}
"""By stream, which has no room for an attribute or a weak reference. Each gets a chunk, and whether it is the last."""


def patch_reader(reader: Any) -> None:
    @patch(reader, "_read_nowait_chunk")
    def read_chunk(original: Any, stream: Any, size: int) -> Any:
        chunk = original(stream, size)
        with guarded:
            if listener := listeners.get(stream):
                listener(chunk, stream.at_eof())
        return chunk
