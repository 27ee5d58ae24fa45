"""Requests to any application on the standard library's WSGI server, which Django's `runserver` is too."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._app.hooks import patch, when_imported
from crumbs_recorder._app.http import expect_requests
from crumbs_recorder._app.wsgi import wsgi


def install(wsgiref: Any) -> None:
    when_imported("wsgiref.handlers", _patch_handler)
    when_imported("wsgiref.simple_server", lambda module: expect_requests())


def _patch_handler(module: Any) -> None:
    @patch(module.BaseHandler, "run")
    def run(original: Any, handler: Any, application: Any) -> Any:
        return original(handler, wsgi(application))
