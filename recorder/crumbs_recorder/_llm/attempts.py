"""Records each request that a client sends for one call as an `llm.call`: the first, its retries and its fallbacks."""

from __future__ import annotations

import atexit
import functools
from collections import OrderedDict
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from crumbs_recorder._llm import background, bodies
from crumbs_recorder._llm.calls import ModelCall
from crumbs_recorder._llm.request import copy_request, mapping
from crumbs_recorder._llm.response import Response
from crumbs_recorder._llm.turns import enclosing
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared.recent import remember
from crumbs_recorder._shared.snapshot import snapshot

announced: ContextVar[tuple[list[ModelCall], ...]] = ContextVar("crumbs_announced", default=())
"""Calls that a framework has recorded and is about to make, each in a list from which it is taken when it is made."""

_last_attempts: OrderedDict[int, tuple[str, ModelCall]] = OrderedDict()
"""The last attempt of each recent exchange. A client gives all of them one idempotency key, which is looked up by
identity because a test that mocks `uuid4` makes all keys equal."""


class Attempt:
    """Copies one response, whole or as it is streamed, and reports it once."""

    def __init__(self, on_end: Callable[[Response], None]) -> None:
        self._on_end: Callable[[Response], None] | None = on_end
        self._response = Response()
        self.has_response = False

    def __del__(self) -> None:
        if self._on_end:
            self.end(abandoned=True)

    def receive(self, response: Any) -> None:
        if self.has_response:
            return
        self.has_response = True
        self._response = Response(int(response.status_code), "event-stream" in response.headers.get("content-type", ""))
        if response.is_closed:
            self._response.feed(getattr(response, "_content", b""))
            self.end()
        else:
            bodies.listen(response, self)

    @guarded
    def feed(self, chunk: bytes) -> None:
        if self._on_end:
            self._response.feed(chunk)
            if self._response.stream_ended:
                self.end()

    @guarded
    def end(self, error: BaseException | None = None, abandoned: bool = False) -> None:
        on_end, self._on_end = self._on_end, None
        if not on_end:
            return
        response, self._response = self._response, Response()
        response.abandoned = abandoned
        if error:
            response.fail(error)
        on_end(response)


class Exchange:
    """One call of a client. Its turn stays open between the attempts, so a failure that is retried fails no run."""

    def __init__(self, provider: str, options: Any) -> None:
        self._provider = provider
        self._model = mapping(options.json_data).get("model")  # Bedrock and Vertex move it into the URL
        self._attempt: Attempt | None = None
        last = _last_attempts.get(id(options.idempotency_key))
        self._call: ModelCall | None = last[1] if last else None
        self._announced: ModelCall | None = None
        self._failures: list[Response] = []

    @guarded
    def begin(self, request: Any, key: str | None) -> None:
        """Note a request that is about to be sent."""
        self.fail(ConnectionError("no reply came"))
        if not (self._call or self._announced):
            self._announced = _take_announced()
        if self._announced:
            self._begin_announced(self._announced)
            return
        body, data = {"model": snapshot(self._model), **copy_request(request.content)}, {"provider": self._provider}
        self._call = call = self._call.next_attempt(body, data) if self._call else ModelCall(body, data, enclosing())
        call.may_be_retried = True
        if key:
            remember(_last_attempts, id(key), (key, call))

        def on_end(response: Response) -> None:
            if not background.keep_open(call, response):
                call.end(response)

        self._attempt = Attempt(on_end)

    def _begin_announced(self, call: ModelCall) -> None:
        """The framework records how its call ends, and knows nothing of the attempts before the last."""
        if self._failures and self._failures[-1].status() == "error":
            call.restart(self._failures.pop())
        self._attempt = Attempt(self._failures.append)

    @guarded
    def receive(self, response: Any) -> None:
        """Note the response to the last request. Its body may be still to come."""
        if self._attempt and self._announced and response.status_code < 400:
            self._attempt = None
        elif self._attempt:
            self._attempt.receive(response)

    def fail(self, error: BaseException | None) -> None:
        """Note the error that the last request ended in, if it got no response."""
        if self._attempt and not self._attempt.has_response:
            self._attempt.end(error)

    @guarded
    def close(self, error: BaseException | None = None) -> None:
        """Note that the client has returned or raised. A stream that it returned is still to be read."""
        attempt, self._attempt = self._attempt, None
        if attempt and error:
            attempt.end(error)
        if self._call:
            self._call.settle()


class Poll:
    """A request for a response that was begun earlier, which the vendor may have been working on in the background."""

    def __init__(self, provider: str, response_id: str) -> None:
        self._attempt = Attempt(functools.partial(background.record_fetched, provider, response_id))

    def begin(self, request: Any, key: str | None) -> None:
        pass

    @guarded
    def receive(self, response: Any) -> None:
        if response.status_code < 400:
            self._attempt.receive(response)

    def fail(self, error: BaseException | None) -> None:
        pass

    def close(self, error: BaseException | None = None) -> None:
        pass


def _take_announced() -> ModelCall | None:
    for waiting in announced.get():
        if waiting:
            call = waiting.pop()
            if not call.span.finished:
                return call
    return None


@atexit.register
@guarded
def _end_open_calls() -> None:
    bodies.abandon_all()
    background.release_all()
