"""Responses that OpenAI works on in the background: the call returns at once, and a later request gets the answer."""

from __future__ import annotations

from collections import OrderedDict

from crumbs_recorder._llm.calls import ModelCall
from crumbs_recorder._llm.response import Response
from crumbs_recorder._llm.turns import enclosing
from crumbs_recorder._shared.recent import MAX_REMEMBERED, remember

_UNFINISHED = ("queued", "in_progress")


class _Pending:
    """A call that stays open until its answer is fetched, or until the request or test that made it ends."""

    def __init__(self, response_id: str, call: ModelCall, response: Response) -> None:
        self.call, self._id, self._response = call, response_id, response

    def release(self) -> None:
        """See `Span.held`."""
        if _pending.pop(self._id, None):
            self.call.end(self._response)


_pending: dict[str, _Pending] = {}
_recorded: OrderedDict[str, None] = OrderedDict()
"""The ids of the last answers that were recorded, so that fetching one again adds nothing."""


def keep_open(call: ModelCall, response: Response) -> bool:
    """Keep a call open if its response, or as much of its stream as was read, says that the work goes on."""
    fields = response.top_level()
    response_id, status = str(fields.get("id")), fields.get("status")
    if status != "queued" and not fields.get("background"):
        return False
    if status not in _UNFINISHED:
        remember(_recorded, response_id, None)
        return False
    _pending[response_id] = pending = _Pending(response_id, call, response)
    if not call.turn:
        call.span.root.held.add(pending)
    if len(_pending) > MAX_REMEMBERED:
        next(iter(_pending.values())).release()
    return True


def record_fetched(provider: str, response_id: str, response: Response) -> None:
    """Record a fetched response that has finished. If its call is not open here, its request is not known."""
    fields = response.top_level()
    if fields.get("status") in (None, *_UNFINISHED) or response_id in _recorded:
        return
    if pending := _pending.pop(response_id, None):
        call = pending.call
        call.span.root.held.discard(pending)
    elif fields.get("background"):
        call = ModelCall(None, {"provider": provider}, enclosing())
    else:
        return
    remember(_recorded, response_id, None)
    call.end(response)


def release_all() -> None:
    """End the calls whose answers were never fetched."""
    for pending in list(_pending.values()):
        pending.release()
