"""Requests that are sent with Requests. Each hop of a redirect is one event."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

from crumbs_recorder._http.client import OutgoingRequest, begin_call
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch

_calls: WeakKeyDictionary[Any, OutgoingRequest] = WeakKeyDictionary()


def install(requests: Any) -> None:
    @patch(requests.adapters.HTTPAdapter, "send")
    def send(original: Any, adapter: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
        call = None
        with guarded:
            call = begin_call(request.method, request.url, request.headers.items(), request.body)
        if call is None:
            return original(adapter, request, *args, **kwargs)
        with call.sending(request.headers):
            response = original(adapter, request, *args, **kwargs)
        with guarded:
            call.respond(response.status_code, response.headers.items())
            _calls[response] = call
        return response

    @patch(requests.Response, "iter_content")
    def iter_content(original: Any, response: Any, *args: Any, **kwargs: Any) -> Any:
        chunks = original(response, *args, **kwargs)
        call = _calls.pop(response, None)
        return call.passing(chunks) if call else chunks

    @patch(requests.Response, "close")
    def close(original: Any, response: Any) -> None:
        original(response)
        if call := _calls.pop(response, None):
            call.finish()
