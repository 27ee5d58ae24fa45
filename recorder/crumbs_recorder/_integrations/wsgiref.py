"""Requests to any application on the standard library's WSGI server, which Django's `runserver` is too."""

from __future__ import annotations

import functools
from typing import Any

from crumbs_recorder._http.server import expect_requests
from crumbs_recorder._http.wsgi import serve_wsgi
from crumbs_recorder._patching.hooks import patch, when_imported


def install(wsgiref: Any) -> None:
    when_imported("wsgiref.handlers", _patch_handler)
    when_imported("wsgiref.simple_server", lambda module: expect_requests())


def _patch_handler(module: Any) -> None:
    @patch(module.BaseHandler, "run")
    def run(original: Any, handler: Any, application: Any) -> Any:
        return original(handler, functools.partial(serve_wsgi, application, socket=_connection(handler)))


def _connection(handler: Any) -> Any:
    """The writer of a server's socket. A handler for CGI or for a test has another kind of output."""
    output = getattr(handler, "stdout", None)
    return output if type(output).__name__ == "_SocketWriter" else None
