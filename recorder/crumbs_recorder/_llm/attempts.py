"""Records each request that a client sends for one call as an `llm.call`: the first, its retries and its fallbacks."""

from __future__ import annotations

import atexit
from collections import OrderedDict
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

from crumbs_recorder._execution.exceptions import error_text
from crumbs_recorder._llm import background, bodies
from crumbs_recorder._llm.items import mapping
from crumbs_recorder._llm.replies import Reply, read_prompt, read_reply
from crumbs_recorder._llm.runs import ModelCall, enclosing
from crumbs_recorder._llm.streams import Assembly
from crumbs_recorder._llm.threads import remember
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._shared import real

announced: ContextVar[tuple[list[ModelCall], ...]] = ContextVar("crumbs_announced", default=())
"""Calls that a framework has recorded and is about to make, each in a list from which it is taken when it is made."""

_last_calls: OrderedDict[int, tuple[str, ModelCall]] = OrderedDict()
"""The last attempt of each recent exchange. A client gives all of them one idempotency key, which is looked up by
identity because a test that mocks `uuid4` makes all keys equal."""

OnEnd = Callable[[dict[str, Any], Reply, str, "float | None"], None]
"""Takes a response's JSON, the reply in it, its status and, if it was left unread, the time of its last byte."""


class Attempt:
    """Reads one response, whole or as it is streamed, and reports it once."""

    def __init__(self, on_end: OnEnd) -> None:
        self._on_end: OnEnd | None = on_end
        self._assembly = Assembly(events=False)
        self._last_byte: float | None = None
        self.status_code: int | None = None

    def __del__(self) -> None:
        if self._on_end:
            self.end(abandoned=True)

    def receive(self, response: Any) -> None:
        if self.status_code is not None:
            return
        self.status_code = int(response.status_code)
        self._assembly = Assembly("event-stream" in response.headers.get("content-type", ""))
        if response.is_closed:
            self._assembly.feed(getattr(response, "_content", b""))
            self.end()
        else:
            self._last_byte = real.now()
            bodies.listen(response, self)

    @guarded
    def feed(self, chunk: bytes) -> None:
        if self._on_end:
            self._last_byte = real.now()
            self._assembly.feed(chunk)
            if self._assembly.ended:
                self.end()

    @guarded
    def end(self, error: BaseException | None = None, abandoned: bool = False) -> None:
        on_end, self._on_end = self._on_end, None
        if not on_end:
            return
        body, ended, streamed = self._assembly.body(), self._assembly.ended, self._assembly.events
        self._assembly = Assembly(events=False)
        reply, status = read_reply(body), "ok"
        if (code := self.status_code or 0) >= 400:
            reply.data.update(error=f"HTTP {code}: {reply.data['error'] or ''}".removesuffix(": "), status_code=code)
        elif isinstance(error, Exception):
            reply.data.update(error=error_text(error), status_code=getattr(error, "status_code", None))
        elif not (ended or reply.data["finish_reason"] or reply.data["error"]):
            if abandoned or error:
                status, reply.data["finish_reason"] = "unknown", "abandoned"
            elif streamed:
                reply.data["error"] = "the stream ended before the reply did"
        on_end(body, reply, status, self._last_byte if abandoned else None)


class Exchange:
    """One call of a client. Its turn stays open between the attempts, so a failure that is retried fails no run."""

    def __init__(self, provider: str, options: Any) -> None:
        self._provider = provider
        self._model = mapping(options.json_data).get("model")  # Bedrock and Vertex move it into the URL
        self._attempt: Attempt | None = None
        last = _last_calls.get(id(options.idempotency_key))
        self._call: ModelCall | None = last[1] if last else None
        self._announced: ModelCall | None = None
        self._failures: list[Reply] = []

    @guarded
    def begin(self, request: Any, key: str | None) -> None:
        """Note a request that is about to be sent."""
        if self._attempt and self._attempt.status_code is None:
            self._attempt.end(ConnectionError("no reply came"))
        if not (self._call or self._announced):
            self._announced = _take_announced()
        if self._announced:
            self._begin_announced(self._announced)
            return
        prompt = read_prompt({"model": self._model, **real.json_loads(request.content)}, self._provider)
        self._call = call = ModelCall(prompt, enclosing(), earlier=self._call)
        call.may_be_retried = True
        if key:
            remember(_last_calls, id(key), (key, call))

        def on_end(body: dict[str, Any], reply: Reply, status: str, ended: float | None) -> None:
            if not background.waits(call, body):
                call.end(reply, status, ended)

        self._attempt = Attempt(on_end)

    def _begin_announced(self, call: ModelCall) -> None:
        """The framework records how its call ends, and knows nothing of the attempts before the last."""
        failures = self._failures
        if failures and failures[-1].data["error"]:
            call.retry(failures.pop())
        self._attempt = Attempt(lambda body, reply, status, ended: failures.append(reply))

    @guarded
    def receive(self, response: Any) -> None:
        """Note the response to the last request. Its body may be still to come."""
        if self._attempt and self._announced and response.status_code < 400:
            self._attempt = None
        elif self._attempt:
            self._attempt.receive(response)

    def fail(self, error: BaseException | None) -> None:
        """Note the error that the last request ended in, if it got no response."""
        if self._attempt and self._attempt.status_code is None:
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
        self._attempt = Attempt(lambda body, *_: background.arrived(provider, response_id, body))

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
        if waiting and not (call := waiting.pop()).span.finished:
            return call
    return None


@atexit.register
@guarded
def _end_open_calls() -> None:
    bodies.abandon_all()
    background.release_all()
