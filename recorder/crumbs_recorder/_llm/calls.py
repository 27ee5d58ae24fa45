"""One call to a model, as an `llm.call` that carries the raw request and response to the helper."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._core.spans import Span, run_within
from crumbs_recorder._llm import turns
from crumbs_recorder._llm.matching import Fingerprint, LastCall
from crumbs_recorder._llm.request import mapping
from crumbs_recorder._llm.response import Response
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real
from crumbs_recorder._shared.settings import settings


class ModelCall:
    """A call from its request to its reply.

    `request` is None if only the reply was seen. `within` is the span that the call belongs to; without one it joins
    a turn. `bundle` is given where that span, or an earlier attempt, lies in a bundle made for a conversation.
    """

    def __init__(
        self,
        request: dict[str, Any] | None,
        data: dict[str, Any],
        within: Span | None,
        bundle: turns.ConversationBundle | None = None,
        links: list[dict[str, str]] | None = None,
    ) -> None:
        self.may_be_retried = False
        """While this is set, the end of the call leaves its turn open. `settle` clears it."""
        self.turn: turns.Turn | None = None
        self._last_call: LastCall | None = None
        self._unsettled: tuple[Response, str] | None = None
        # Forcing a given tool is a way to get structured output, so no tool will run.
        self._forces_tool = mapping(mapping(request).get("tool_choice")).get("type") in ("function", "tool")
        if within is None:
            self.turn, self._last_call = turns.join_turn(Fingerprint(request or {}), bundle)
            within = self.turn
        elif bundle:
            self._last_call = turns.note_call(Fingerprint(request or {}), bundle)
        self._within = within
        if "agent" not in within.root.data:
            data = {**data, "agent": settings.service}
        self.span = self._begin_span(request, data, links)

    def next_attempt(self, request: dict[str, Any], data: dict[str, Any]) -> ModelCall:
        """Begin the retry or fallback of this call."""
        data = {**data, **self._retry_fields()}
        if self.turn:
            return ModelCall(request, data, None, self.turn.bundle)
        return ModelCall(request, data, self._within)

    def restart(self, failure: Response) -> None:
        """End the attempt so far as failed, and go on as the next one, with the same request."""
        request, links = self.span.event["raw"]["request"], self.span.event["links"]
        self._finish_span(failure, "error")
        self.span = self._begin_span(request, {**self.span.data, **self._retry_fields()}, links)

    @guarded
    def end(self, response: Response) -> None:
        """Record the outcome. Only the first call counts."""
        if "raw" not in self.span.event:
            return
        status = response.status()
        self._finish_span(response, status)
        if self._last_call:
            self._last_call.note_reply(response, status)
        if self.turn:
            self._unsettled = response, status
        if not self.may_be_retried:
            self.settle()

    def settle(self) -> None:
        """Take this attempt as the last. Once it has ended, its turn ends too or goes on to the tools."""
        self.may_be_retried = False
        unsettled, self._unsettled = self._unsettled, None
        if not (self.turn and unsettled):
            return
        response, status = unsettled
        if status == "ok" and not self._forces_tool and response.asks_for_tool():
            self.turn.enter()
            return
        if status == "error":
            self.turn.event["raw"] = {"response": response.raw()}
        turns.end_turn(self.turn, status)
        self.turn.event.pop("raw", None)

    def _retry_fields(self) -> dict[str, Any]:
        return {"retry_of": self.span.id, "retries": self.span.data.get("retries", 0) + 1}

    def _begin_span(self, request: Any, data: dict[str, Any], links: list[dict[str, str]] | None) -> Span:
        span: Span = run_within(self._within, Span, "llm.call", "model", data, links=links, raw={"request": request})
        return span

    def _finish_span(self, response: Response, status: str) -> None:
        """A stream that was left unread ended with its last byte."""
        event = self.span.event
        ended = response.last_byte_at if response.abandoned and response.last_byte_at else real.now()
        event["duration_ms"] = max(0.0, ended - event["ts"]) * 1000
        event["raw"] = {**event["raw"], "response": response.raw()}
        self.span.finish(status)
        del event["raw"]  # the call is remembered for its retries, and must not keep the conversation in memory
