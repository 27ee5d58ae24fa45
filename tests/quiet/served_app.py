"""Requests that end in unusual ways. It prints the id of the bundle of each story."""

import asyncio
import contextlib
import gc
import json
import os
import secrets
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.responses import JSONResponse, RedirectResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.testclient import TestClient

SEEN_OR_NOT = ("pool", "pool-asked", "task", "task-awaited")
pool, threads, tasks = ThreadPoolExecutor(1), [], set()


def send_receipt():
    time.sleep(0.05)
    raise ConnectionError("the mail server is down")


async def send_receipt_soon():
    await asyncio.sleep(0)
    raise ConnectionError("the mail server is down")


async def work(request):
    match request.path_params["how"]:
        case "slow":
            time.sleep(1.2)
        case "paused":
            resume = f"kill -STOP {os.getpid()}; sleep 1.5; kill -CONT {os.getpid()}"
            subprocess.run(["sh", "-c", resume], check=True)
        case "after-reply":
            return JSONResponse({}, background=BackgroundTask(send_receipt))
        case "thread":
            threads.append(threading.Thread(target=send_receipt))
            threads[-1].start()
        case "pool":
            pool.submit(send_receipt)
        case "pool-asked":
            with contextlib.suppress(ConnectionError):
                pool.submit(send_receipt).result()
        case "task":
            tasks.add(asyncio.create_task(send_receipt_soon()))
        case "task-awaited":
            with contextlib.suppress(ConnectionError):
                await asyncio.create_task(send_receipt_soon())
        case "collects":
            await asyncio.sleep(0.05)
            tasks.clear()
            gc.collect()
        case "redirect":
            return RedirectResponse("/login?next=/work", 303)
        case "short":
            return Response(b"abc", headers={"content-length": "10"})
        case "stream":
            return StreamingResponse(lines())
    return JSONResponse({})


async def lines():
    yield b"first\n"
    raise KeyError("second")


def short_wsgi(environ, start_response):
    start_response("200 OK", [("Content-Length", "10")])
    return [b"abc"]


def traceparent(story):
    stories[story] = secrets.token_hex(16)
    return {"traceparent": f"00-{stories[story]}-{secrets.token_hex(8)}-01"}


stories = {}
with TestClient(Starlette(routes=[Route("/{how}", work)]), raise_server_exceptions=False) as client:
    client.get("/slow", headers=traceparent("first"))
    for how in ("paused", "after-reply", "thread", *SEEN_OR_NOT, "collects", "redirect", "short", "stream"):
        client.get(f"/{how}", headers=traceparent(how), follow_redirects=False)
threads[0].join()
pool.shutdown()

import crumbs_recorder  # noqa: E402

environ = {"REQUEST_METHOD": "GET", "PATH_INFO": "/", "HTTP_TRACEPARENT": traceparent("short-wsgi")["traceparent"]}
list(crumbs_recorder.wsgi(short_wsgi)(environ, lambda *_: None))
json.dump(stories, sys.stdout)
