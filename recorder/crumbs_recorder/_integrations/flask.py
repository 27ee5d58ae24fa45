"""Flask: requests on any server or test client, their routes, and the exceptions that Flask turns into replies."""

from __future__ import annotations

import functools
from typing import Any

from crumbs_recorder._execution.exceptions import record_exception
from crumbs_recorder._http.server import REQUEST_KEY, expect_requests
from crumbs_recorder._http.wsgi import serve_wsgi
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch
from crumbs_recorder._shared import real


def install(flask: Any) -> None:
    http_exception = real.modules["werkzeug.exceptions"].HTTPException

    @patch(flask.Flask, "__call__")
    def call(original: Any, app: Any, environ: Any, start_response: Any) -> Any:
        return serve_wsgi(functools.partial(original, app), environ, start_response)

    @patch(flask.Flask, "full_dispatch_request")
    def dispatch(original: Any, *args: Any, **kwargs: Any) -> Any:
        with guarded:
            request = flask.request._get_current_object()
            if request.url_rule and REQUEST_KEY in request.environ:
                request.environ[REQUEST_KEY].set_route(request.script_root + request.url_rule.rule)
        return original(*args, **kwargs)

    @patch(flask.Flask, "handle_user_exception")
    def handle_expected(original: Any, *args: Any, **kwargs: Any) -> Any:
        reply = original(*args, **kwargs)  # raises again what no handler takes
        with guarded:
            error = kwargs.get("e") or args[-1]
            if not isinstance(error, http_exception) or (error.code or 0) >= 500:
                record_exception(error, handled=True)
        return reply

    @patch(flask.Flask, "handle_exception")
    def handle_unexpected(original: Any, *args: Any, **kwargs: Any) -> Any:
        record_exception(kwargs.get("e") or args[-1], handled=False)
        return original(*args, **kwargs)

    expect_requests()
