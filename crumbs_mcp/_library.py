"""The Python face."""

import functools
import inspect
import os
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from crumbs_core.storage.opening import open_store
from crumbs_mcp._queries.attachment import get_attachment
from crumbs_mcp._queries.blame import blame_line
from crumbs_mcp._queries.calls import get_calls
from crumbs_mcp._queries.compare import compare_bundles
from crumbs_mcp._queries.declaration import Question
from crumbs_mcp._queries.drift import get_drift
from crumbs_mcp._queries.events import get_events
from crumbs_mcp._queries.lineage import get_lineage
from crumbs_mcp._queries.listing import list_bundles
from crumbs_mcp._queries.replay import get_replay
from crumbs_mcp._queries.search import search_events
from crumbs_mcp._queries.state import get_state_at
from crumbs_mcp._queries.summary import get_summary
from crumbs_recorder._shared.muting import unrecorded

P = ParamSpec("P")
T = TypeVar("T")


def _method(question: Question[P, T]) -> Callable[Concatenate["Library", P], T]:
    """A method with the question's arguments, result and docstring."""

    @functools.wraps(question.answer)
    @unrecorded()
    def method(self: "Library", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return question(self._store, *args, **kwargs)

    self = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    signature = question.signature.replace(parameters=[self, *question.signature.parameters.values()])
    method.__signature__ = signature  # type: ignore[attr-defined]
    return method


class Library:
    """Asks a store the same questions as the MCP tools, with the same arguments. It never changes a bundle.

    Each result has `text`, which is the tool's reply, and the same facts as typed fields. Bad input raises
    `CrumbsError`. Without a path, the store is the server in `$CRUMBS_URL`, else `$CRUMBS_DIR`, else `.crumbs` in the
    project. A path may also be that of a .zip from `crumbs export`.
    """

    @unrecorded()
    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self._store = open_store(path)

    at = _method(get_state_at)
    attachment = _method(get_attachment)
    blame = _method(blame_line)
    calls = _method(get_calls)
    compare = _method(compare_bundles)
    drift = _method(get_drift)
    events = _method(get_events)
    list = _method(list_bundles)
    replay = _method(get_replay)
    search = _method(search_events)
    summary = _method(get_summary)
    why = _method(get_lineage)
