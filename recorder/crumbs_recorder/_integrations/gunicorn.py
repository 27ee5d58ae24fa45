"""Requests to any application on Gunicorn. Uvicorn's workers are recorded by Uvicorn's integration."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._http.asgi import asgi
from crumbs_recorder._http.server import expect_requests
from crumbs_recorder._http.wsgi import wsgi
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch, when_imported

_WSGI_WORKERS = {"SyncWorker", "ThreadWorker", "AsyncWorker"}


def install(gunicorn: Any) -> None:
    when_imported("gunicorn.workers.base", _patch_worker)
    when_imported("gunicorn.workers.gasgi", _patch_asgi_worker)


def _patch_worker(module: Any) -> None:
    @patch(module.Worker, "load_wsgi")
    def load_wsgi(original: Any, worker: Any) -> None:
        guarded(expect_requests)()
        original(worker)
        if _WSGI_WORKERS & {kind.__name__ for kind in type(worker).__mro__}:
            worker.wsgi = wsgi(worker.wsgi)


def _patch_asgi_worker(module: Any) -> None:
    @patch(module.ASGIWorker, "load_wsgi")
    def load_wsgi(original: Any, worker: Any) -> None:
        guarded(expect_requests)()
        original(worker)
        worker.asgi = asgi(worker.asgi)
