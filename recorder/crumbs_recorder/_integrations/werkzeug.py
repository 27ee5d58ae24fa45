"""Werkzeug's server, which does not close a reply if the client resets the connection."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._http.server import REQUEST_KEY, Request
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch, when_imported


def install(werkzeug: Any) -> None:
    when_imported("werkzeug.serving", lambda module: patch(module.WSGIRequestHandler, "connection_dropped")(_dropped))


def _dropped(original: Any, handler: Any, /, error: Any, environ: Any = None) -> Any:
    with guarded:
        request = environ.get(REQUEST_KEY) if environ else None
        if isinstance(request, Request):
            # The reset is met in a last read, after the reply or while the error of a write is on its way up.
            was_writing = isinstance(error.__context__, OSError) or not request.has_whole_reply
            if was_writing or (request.client and request.client.refused_reply()):
                request.note_disconnect()
            request.finish()
    return original(handler, error, environ)
