"""Records the calls of the OpenAI and Anthropic clients, which are built alike.

Requests and replies are read as the bytes that travel. So every way to make a call is covered (`create`, `parse`,
`stream`, raw responses, tool runners), and no object that the application gives or gets is wrapped or consumed.
"""

from __future__ import annotations

import atexit
import functools
import json
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from weakref import WeakSet

from crumbs_recorder._app.exceptions import error_text
from crumbs_recorder._app.guard import guarded
from crumbs_recorder._app.hooks import patch
from crumbs_recorder._app.http import QUIET
from crumbs_recorder._integrations._llm.replies import read_prompt, read_reply
from crumbs_recorder._integrations._llm.runs import ModelCall, enclosing
from crumbs_recorder._integrations._llm.streams import Assembly

announced: ContextVar[tuple[list[ModelCall], ...]] = ContextVar("crumbs_announced", default=())
"""Calls that a framework has recorded and is about to make, each in a list from which it is taken when it is made."""
_exchange: ContextVar[_Exchange | None] = ContextVar("crumbs_exchange", default=None)
_streaming: WeakSet[_Exchange] = WeakSet()
_TAPPED = ("iter_bytes", "aiter_bytes", "close", "aclose")


def instrument(module: Any, provider: str, paths: tuple[str, ...]) -> None:
    """`module` is the library's `_base_client`, and `paths` are those at which a model is called."""

    @contextmanager
    def watching(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[None]:
        wanted = False
        with guarded:
            options = kwargs.get("options") or args[2]
            wanted = options.method.lower() == "post" and options.url.partition("?")[0] in paths
        if not wanted:
            yield
            return
        exchange = _Exchange(provider)
        token, quiet = _exchange.set(exchange), QUIET.set(True)
        try:
            yield
        except BaseException as error:
            exchange.end(error)
            raise
        finally:
            with guarded:
                _exchange.reset(token)
                QUIET.reset(quiet)

    @patch(module.SyncAPIClient, "request")
    def request(original: Any, *args: Any, **kwargs: Any) -> Any:
        with watching(args, kwargs):
            return original(*args, **kwargs)

    original_async = module.AsyncAPIClient.request

    @functools.wraps(original_async)
    async def request_async(*args: Any, **kwargs: Any) -> Any:
        with watching(args, kwargs):
            return await original_async(*args, **kwargs)

    module.AsyncAPIClient.request = request_async  # `patch` would not leave it a coroutine function

    @patch(module.BaseClient, "_build_request")
    def build(original: Any, *args: Any, **kwargs: Any) -> Any:
        built = original(*args, **kwargs)
        if exchange := _exchange.get():
            exchange.begin(built)
        return built

    def process(original: Any, *args: Any, **kwargs: Any) -> Any:
        if exchange := _exchange.get():
            exchange.receive(kwargs.get("response"))
        return original(*args, **kwargs)

    patch(module.SyncAPIClient, "_process_response")(process)
    patch(module.AsyncAPIClient, "_process_response")(process)


class _Exchange:
    """One call of a client, with its retries."""

    def __init__(self, provider: str) -> None:
        self._provider = provider
        self._attempts = 0
        self._call: ModelCall | None = None
        self._assembly = Assembly(events=False)
        self._response: Any = None
        self._reading = False
        self._last_byte: float | None = None

    def __del__(self) -> None:
        if self._call:
            self.end(abandoned=True)

    @guarded
    def begin(self, request: Any) -> None:
        self._attempts += 1
        if self._call:
            self._call.step.data["retries"] = self._attempts - 1
        elif self._attempts == 1 and not _take_announced():
            self._call = ModelCall(read_prompt(json.loads(request.content), self._provider), enclosing())

    @guarded
    def receive(self, response: Any) -> None:
        if not self._call:
            return
        self._assembly = Assembly("event-stream" in response.headers.get("content-type", ""))
        if response.is_closed:
            self._feed(response.content)
            self.end()
            return
        self._last_byte = time.time()
        self._response = response
        _streaming.add(self)
        vars(response).update({name: getattr(self, f"_{name}") for name in _TAPPED})

    @guarded
    def end(self, error: BaseException | None = None, abandoned: bool = False) -> None:
        call, self._call = self._call, None
        if not call:
            return
        if self._response is not None:
            for name in _TAPPED:
                vars(self._response).pop(name, None)
        reply, status = read_reply(self._assembly.body()), "ok"
        if isinstance(error, Exception):
            reply.data.update(error=error_text(error), status_code=getattr(error, "status_code", None))
        elif not (self._assembly.ended or reply.data["finish_reason"] or reply.data["error"]):
            if abandoned or error:
                status, reply.data["finish_reason"] = "unknown", "abandoned"
            elif self._assembly.events:
                reply.data["error"] = "the stream ended before the reply did"
        call.end(reply, status, self._last_byte if abandoned else None)

    @guarded
    def _feed(self, chunk: bytes) -> None:
        self._last_byte = self._last_byte and time.time()
        self._assembly.feed(chunk)
        if self._assembly.ended:
            self.end()

    @contextmanager
    def _read(self) -> Iterator[None]:
        """A response closes itself when it has been read, before its last bytes are handed on."""
        self._reading = True
        try:
            yield
        except BaseException as error:
            self.end(error, abandoned=isinstance(error, GeneratorExit))
            raise
        self.end()

    def _iter_bytes(self, *args: Any, **kwargs: Any) -> Iterator[bytes]:
        with self._read():
            for chunk in type(self._response).iter_bytes(self._response, *args, **kwargs):
                self._feed(chunk)
                self._reading = False
                yield chunk
                self._reading = True

    async def _aiter_bytes(self, *args: Any, **kwargs: Any) -> AsyncIterator[bytes]:
        chunks = type(self._response).aiter_bytes(self._response, *args, **kwargs)
        try:
            with self._read():
                async for chunk in chunks:
                    self._feed(chunk)
                    self._reading = False
                    yield chunk
                    self._reading = True
        finally:
            await chunks.aclose()

    def _close(self, method: str = "close") -> Any:
        if not self._reading:
            self.end(abandoned=True)
        return getattr(type(self._response), method)(self._response)

    def _aclose(self) -> Any:
        return self._close("aclose")


def _take_announced() -> bool:
    return any(waiting and not waiting.pop().step.finished for waiting in announced.get())


@atexit.register
def _end_open_streams() -> None:
    for exchange in list(_streaming):
        exchange.end(abandoned=True)
