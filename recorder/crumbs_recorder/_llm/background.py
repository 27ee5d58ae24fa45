"""Responses that OpenAI works on in the background: the call returns at once, and a later request gets the answer."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any

from crumbs_recorder._llm.replies import Prompt, Reply, read_reply
from crumbs_recorder._llm.runs import ModelCall, enclosing
from crumbs_recorder._llm.threads import MAX_THREADS, remember

_UNFINISHED = ("queued", "in_progress")


class _Pending:
    """A call that stays open until its answer is fetched, or until the request or test that made it ends."""

    def __init__(self, response_id: str, call: ModelCall) -> None:
        self.id, self.call = response_id, call

    def release(self) -> None:
        """See `Span.held`."""
        if _pending.pop(self.id, None):
            self.call.end(Reply(data={"finish_reason": "queued"}, id=self.id), "unknown")


_pending: dict[str, _Pending] = {}
_recorded: OrderedDict[str, None] = OrderedDict()
"""The ids of the last answers that were recorded, so that fetching one again adds nothing."""


def waits(call: ModelCall, body: dict[str, Any]) -> bool:
    """Keep a call open if its response, or as much of its stream as was read, says that the work goes on."""
    response_id, status = str(body.get("id")), body.get("status")
    if status != "queued" and not body.get("background"):
        return False
    if status not in _UNFINISHED:
        remember(_recorded, response_id, None)
        return False
    _pending[response_id] = pending = _Pending(response_id, call)
    if not call.has_own_run:
        call.span.root.held.add(pending)
    if len(_pending) > MAX_THREADS:
        next(iter(_pending.values())).release()
    return True


def arrived(provider: str, response_id: str, body: dict[str, Any]) -> None:
    """Record a fetched response that has finished. If its call is not open here, its prompt is not known."""
    if body.get("status") in (None, *_UNFINISHED) or response_id in _recorded:
        return
    if pending := _pending.pop(response_id, None):
        call = pending.call
        call.span.root.held.discard(pending)
    elif body.get("background"):
        data = {"provider": provider, "model": body.get("model"), "unrecorded_context": True}
        call = ModelCall(Prompt([], {}, data), enclosing())
    else:
        return
    remember(_recorded, response_id, None)
    call.end(read_reply(body), "unknown" if body["status"] == "cancelled" else "ok")


def release_all() -> None:
    """End the calls whose answers were never fetched."""
    for pending in list(_pending.values()):
        pending.release()
