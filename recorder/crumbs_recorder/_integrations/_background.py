"""Work that a request starts and does not wait for. If it fails, that is recorded in the request."""

from __future__ import annotations

from collections.abc import Callable

from crumbs_recorder._core.spans import Span
from crumbs_recorder._execution.exceptions import record_exception
from crumbs_recorder._patching.guard import guarded


def request_of(span: Span | None) -> Span | None:
    """The request that some work belongs to."""
    return span.root if span and span.root.event["kind"] == "http.server" else None


def record_if_unseen(request: Span, error: BaseException, is_unseen: Callable[[], bool]) -> None:
    """A request may still ask for the outcome of its work, so the decision waits for its end."""
    failure = _Failure(request, error, is_unseen)
    request.held.add(failure)
    if request.finished:
        failure.release()


class _Failure:
    def __init__(self, request: Span, error: BaseException, is_unseen: Callable[[], bool]) -> None:
        self._request, self._error, self._is_unseen = request, error, is_unseen

    @guarded
    def release(self) -> None:
        self._request.held.discard(self)
        if self._is_unseen():
            record_exception(self._error, handled=False, within=self._request)
