"""Hooks into the OpenAI and Anthropic clients, which are built alike.

Requests and replies are read as the bytes that travel. So every way to make a call is covered (`create`, `parse`,
`stream`, raw responses, tool runners, middleware), and no object that the application gives or gets is wrapped.
"""

from __future__ import annotations

import functools
import inspect
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from crumbs_recorder._http.server import skip_http_client
from crumbs_recorder._llm.attempts import Exchange, Poll
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch

_POLL = re.compile(r"/responses/(resp[^/]+)(?:/cancel)?")
_exchange: ContextVar[Exchange | Poll | None] = ContextVar("crumbs_exchange", default=None)


def instrument(module: Any, provider: str, paths: tuple[str, ...]) -> None:
    """`module` is the library's `_base_client`, and `paths` are those at which a model is called."""

    @guarded
    def exchange_for(options: Any) -> Exchange | Poll | None:
        method, path = options.method.lower(), options.url.partition("?")[0]
        if method == "post" and path in paths:
            return Exchange(provider, options)
        poll = _POLL.fullmatch(path) if method != "delete" else None
        return Poll(provider, poll[1]) if poll else None

    @contextmanager
    def around_request(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[None]:
        with _current(exchange_for(kwargs.get("options") or next(iter(args[2:]), None))):
            yield

    @contextmanager
    def around_attempt(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[None]:
        """Middleware can catch an attempt's error, and can send another while the application reads a stream."""
        exchange = _exchange.get()
        if exchange is None:
            with _current(exchange_for(kwargs.get("options") or next(iter(args[1:]), None))):
                yield
            return
        try:
            yield
        except BaseException as error:
            exchange.fail(error)
            raise

    @patch(module.BaseClient, "_build_request")
    def build(original: Any, client: Any, options: Any, *args: Any, **kwargs: Any) -> Any:
        request = original(client, options, *args, **kwargs)
        if exchange := _exchange.get():
            exchange.begin(request, getattr(options, "idempotency_key", None))
        return request

    @patch(module.BaseClient, "_should_retry")
    def should_retry(original: Any, client: Any, response: Any, *args: Any, **kwargs: Any) -> Any:
        _receive(response)
        return original(client, response, *args, **kwargs)

    def process(original: Any, *args: Any, **kwargs: Any) -> Any:
        _receive(kwargs.get("response"))
        return original(*args, **kwargs)

    def wait(original: Any, *args: Any, **kwargs: Any) -> Any:
        """When no response came, the client waits for its next attempt while it handles the error."""
        if exchange := _exchange.get():
            exchange.fail(sys.exc_info()[1])
        return original(*args, **kwargs)

    for client in (module.SyncAPIClient, module.AsyncAPIClient):
        _surround(client, "request", around_request)
        patch(client, "_process_response")(process)
        if hasattr(client, "_sleep_for_retry"):
            patch(client, "_sleep_for_retry")(wait)
        if hasattr(client, "_attempt_request"):
            _surround(client, "_attempt_request", around_attempt, guarded(lambda result: _receive(result[0])))


def _receive(response: Any) -> None:
    if exchange := _exchange.get():
        exchange.receive(response)


@contextmanager
def _current(exchange: Exchange | Poll | None) -> Iterator[None]:
    """Make an exchange the current one. None hides the outer one from a request that its middleware makes."""
    token, quiet = (
        _exchange.set(exchange),
        skip_http_client.set(skip_http_client.get() or isinstance(exchange, Exchange)),
    )
    try:
        yield
    except BaseException as error:
        if exchange:
            with guarded:
                if hasattr(error, "status_code") and hasattr(error, "response"):
                    exchange.receive(error.response)
            exchange.close(error)
        raise
    else:
        if exchange:
            exchange.close()
    finally:
        with guarded:
            _exchange.reset(token)
            skip_http_client.reset(quiet)


def _surround(client: Any, name: str, around: Any, on_result: Any = None) -> None:
    """Run a method inside a context manager. A coroutine function stays one."""
    original = getattr(client, name)

    def call(*args: Any, **kwargs: Any) -> Any:
        with around(args, kwargs):
            result = original(*args, **kwargs)
            if on_result:
                on_result(result)
            return result

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        with around(args, kwargs):
            result = await original(*args, **kwargs)
            if on_result:
                on_result(result)
            return result

    setattr(client, name, functools.wraps(original)(call_async if inspect.iscoroutinefunction(original) else call))
