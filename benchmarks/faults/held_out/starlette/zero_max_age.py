"""A session cookie with `max_age=0` is sent with no `Max-Age`."""

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.sessions import SessionMiddleware
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, Route

LIFETIMES = {"shop": 86400, "office": 600, "library": None, "kiosk": 0}


async def choose_language(request):
    request.session["language"] = request.query_params["to"]
    return PlainTextResponse("saved")


def site(name, seconds):
    sessions = Middleware(SessionMiddleware, secret_key="an example", max_age=seconds)
    return Mount(f"/{name}", routes=[Route("/language", choose_language)], middleware=[sessions])


app = Starlette(routes=[site(name, seconds) for name, seconds in LIFETIMES.items()])

REQUESTS = [
    {"path": "/shop/language?to=en", "expect": "Max-Age=86400;"},
    {"path": "/shop/language?to=fr", "expect": "Max-Age=86400;"},
    {"path": "/office/language?to=en", "expect": "Max-Age=600;"},
    {"path": "/office/language?to=de", "expect": "Max-Age=600;"},
    {"path": "/library/language?to=en", "expect": "path=/; httponly"},
    {"path": "/kiosk/language?to=en", "expect": "Max-Age=0;"},
]
