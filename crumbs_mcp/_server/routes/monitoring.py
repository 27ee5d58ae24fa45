"""Health checks and Prometheus metrics. They need no token, so they give no reason, path or name."""

import asyncio
import time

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
_UNCACHED = {"cache-control": "no-store"}


async def routes(site: Site) -> list[BaseRoute]:
    turn = asyncio.Lock()
    checked, is_ready = -float("inf"), False

    async def check() -> bool:
        """However many ask, the store is asked once a second at most."""
        nonlocal checked, is_ready
        async with turn:
            if time.monotonic() - checked > _FRESH_SECONDS:
                try:
                    await run_in_threadpool(site.check_ready)
                    is_ready = True
                except CrumbsError:
                    is_ready = False
                checked = time.monotonic()
        metrics.ready.set(is_ready)
        return is_ready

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
