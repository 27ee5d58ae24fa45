"""Requests to any application on Uvicorn."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._http.asgi import asgi
from crumbs_recorder._http.server import expect_requests
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch


def install(uvicorn: Any) -> None:
    @patch(uvicorn.Config, "load")
    def load(original: Any, config: Any) -> None:
        guarded(expect_requests)()
        original(config)
        config.loaded_app = asgi(config.loaded_app)
