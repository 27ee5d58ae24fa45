"""An `HTTPException` with an unregistered status and no detail crashes the request."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse
from starlette.routing import Route

REFUSALS = {"private": (403, None), "removed": (410, None), "busy": (420, "Slow down"), "expired": (419, None)}


async def download(request):
    name = request.path_params["name"]
    if name in REFUSALS:
        raise HTTPException(*REFUSALS[name])
    return PlainTextResponse(f"contents of {name}")


app = Starlette(routes=[Route("/downloads/{name}", download)])

REQUESTS = [
    {"path": "/downloads/report", "expect": "^200.*contents of report"},
    {"path": "/downloads/private", "expect": "^403.*Forbidden"},
    {"path": "/downloads/removed", "expect": "^410.*Gone"},
    {"path": "/downloads/busy", "expect": "^420.*Slow down"},
    {"path": "/downloads/photo", "expect": "^200.*contents of photo"},
    {"path": "/downloads/expired", "expect": "^419"},
]
