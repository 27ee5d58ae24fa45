"""Requests to any application on Uvicorn."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._app.asgi import asgi
from crumbs_recorder._app.hooks import patch


def install(uvicorn: Any) -> None:
    @patch(uvicorn.Config, "load")
    def load(original: Any, config: Any) -> None:
        original(config)
        config.loaded_app = asgi(config.loaded_app)
