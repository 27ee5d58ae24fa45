"""Health checks and Prometheus metrics. They need no token, so they give no reason, path or name."""

import asyncio
import time
from collections.abc import Callable

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route

from crumbs_core.errors import CrumbsError
from crumbs_ingest.receiver.access import Access
from crumbs_mcp._server import metrics
from crumbs_mcp._server.site import Site

ACCESS = Access.OPEN

_FRESH_SECONDS = 1
_PATIENCE_SECONDS = 5
_UNCACHED = {"cache-control": "no-store"}


class _Readiness:
    """However many ask, the store is asked by one at a time, and once a second at most."""

    def __init__(self, check: Callable[[], None]) -> None:
        self._check = check
        self._latest: asyncio.Task[bool] | None = None
        self._began = 0.0

    async def __call__(self) -> bool:
        if not self._latest or (self._latest.done() and time.monotonic() - self._began > _FRESH_SECONDS):
            self._latest, self._began = asyncio.create_task(self._ask()), time.monotonic()
        done, _ = await asyncio.wait([self._latest], timeout=_PATIENCE_SECONDS)
        is_ready = any(task.result() for task in done)
        metrics.ready.set(is_ready)
        return is_ready

    async def _ask(self) -> bool:
        try:
            await run_in_threadpool(self._check)
        except CrumbsError:
            return False
        return True


async def routes(site: Site) -> list[BaseRoute]:
    check = _Readiness(site.check_ready)

    async def live(request: Request) -> Response:
        return JSONResponse({"status": "ok"}, headers=_UNCACHED)

    async def ready(request: Request) -> Response:
        if await check():
            return await live(request)
        return JSONResponse({"status": "unavailable"}, 503, _UNCACHED | {"retry-after": str(_FRESH_SECONDS)})

    async def exposition(request: Request) -> Response:
        await check()
        return Response(generate_latest(), headers=_UNCACHED, media_type=CONTENT_TYPE_LATEST)

    return [Route("/healthz", live), Route("/readyz", ready), Route("/metrics", exposition)]
