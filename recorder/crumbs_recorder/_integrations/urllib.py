"""Requests that are sent with `urllib.request`. Each hop of a redirect is one event."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch, when_imported
from crumbs_recorder._shared import real

if TYPE_CHECKING:
    from crumbs_recorder._http.client import OutgoingRequest

_calls: WeakKeyDictionary[Any, OutgoingRequest] = WeakKeyDictionary()


def install(urllib: Any) -> None:
    when_imported("urllib.request", _patch_handler)


def _patch_handler(module: Any) -> None:
    from crumbs_recorder._http.client import begin_call  # not sooner: it imports `urllib` itself

    @patch(module.AbstractHTTPHandler, "do_open")
    def do_open(original: Any, handler: Any, http_class: Any, req: Any, **kwargs: Any) -> Any:
        call = None
        with guarded:
            call = begin_call(req.get_method(), req.full_url, req.header_items(), req.data)
        if call is None:
            return original(handler, http_class, req, **kwargs)
        with call.sending(req.unredirected_hdrs):
            response = original(handler, http_class, req, **kwargs)
        with guarded:
            call.respond(response.status, response.headers.items())
            _calls[response] = call
        return response

    reply = real.modules["http.client"].HTTPResponse
    for name in ("read", "read1", "readline", "readinto"):
        patch(reply, name)(_read)

    @patch(reply, "close")
    def close(original: Any, response: Any) -> None:
        original(response)
        if _calls and (call := _calls.pop(response, None)):
            call.finish()


def _read(original: Any, response: Any, *args: Any, **kwargs: Any) -> Any:
    call = _calls.pop(response, None) if _calls else None  # taken out meanwhile: these methods call each other
    if call is None:
        return original(response, *args, **kwargs)
    try:
        result = original(response, *args, **kwargs)
    except BaseException as error:
        call.finish(error)
        raise
    with guarded:
        call.read(memoryview((*args, *kwargs.values())[0]).cast("B")[:result] if isinstance(result, int) else result)
        if response.isclosed() or response.length == 0:
            call.finish()
        else:
            _calls[response] = call
    return result
