"""Exceptions that Django REST framework's exception handler turns into a reply."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._execution.exceptions import record_exception
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch, when_imported

_PLAIN_REPLIES = {"APIException", "Http404", "PermissionDenied"}


def install(rest_framework: Any) -> None:
    when_imported("rest_framework.views", _patch_view)


def _patch_view(module: Any) -> None:
    @patch(module.APIView, "handle_exception")
    def handle_exception(original: Any, view: Any, exc: Exception) -> Any:
        response = original(view, exc)  # raises again what the handler does not take
        with guarded:
            if response.status_code >= 500 or not _PLAIN_REPLIES & {kind.__name__ for kind in type(exc).__mro__}:
                record_exception(exc, handled=True)
        return response
