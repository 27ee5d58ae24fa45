"""A path parameter whose value looks like another placeholder is replaced when a URL is built."""

from starlette.applications import Starlette
from starlette.responses import JSONResponse, PlainTextResponse
from starlette.routing import Route


async def note(request):
    return JSONResponse(request.path_params)


async def link(request):
    query = request.query_params
    return PlainTextResponse(request.app.url_path_for("note", folder=query["folder"], title=query["title"]))


app = Starlette(routes=[Route("/notes/{folder}/{title}", note), Route("/link", link)])

REQUESTS = [
    {"path": "/link?folder=work&title=plan", "expect": "/notes/work/plan$"},
    {"path": "/notes/work/plan", "expect": '"title":"plan"'},
    {"path": "/link?folder=home&title=2024", "expect": "/notes/home/2024$"},
    {"path": "/link?folder=title&title=ideas", "expect": "/notes/title/ideas$"},
    {"path": "/link?folder=%7Bdrafts%7D&title=ideas", "expect": "/notes/.drafts./ideas$"},
    {"path": "/link?folder=%7Btitle%7D&title=ideas", "expect": "/notes/.title./ideas$"},
]
