"""Values that a framework or a class marks as sensitive. No name or shape gives any of them away."""

import re

from tests.support.processes import recorded
from tests.support.stores import everything_on_disk, stored
from tests.support.web import requests_by_url

# The marked values are made at run time, so that no line of source holds them.
START = """
    import logging, sqlite3
    log = logging.getLogger("shop").warning
    def marked(label):
        return f"Zq{label}" + "7Wv"
"""
DJANGO = """
    import asyncio, django
    from django.conf import settings
    settings.configure(
        ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="x",
        MIDDLEWARE=["django.middleware.csrf.CsrfViewMiddleware"],
    )
    django.setup()
    from django.http import HttpResponse
    from django.test import Client
    from django.urls import path
    from django.utils.decorators import method_decorator
    from django.views import View
    from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables
    client, urlpatterns = Client(raise_request_exception=False), []
    def route(view):
        urlpatterns.append(path(view.__name__.lower(), view.as_view() if isinstance(view, type) else view))
        return view
"""


def leaks(store):
    return set(re.findall(rb"Zq\w+7Wv", everything_on_disk(store)))


def innermost_locals(request):
    return next(e for e in request["inside"] if e["kind"] == "exception")["data"]["frames"][-1]["locals"]


def test_django_sensitive_variables_in_every_form(store):
    source = """
    def callee(combination, shelf):
        raise ValueError(f"no safe opens with {combination}")
    @route
    @sensitive_variables("combination")
    def named(request):
        combination = marked("named")
        log("trying %s", combination)
        callee(combination, "top")
    @route
    @sensitive_variables()
    def everything(request):
        digits, nested = 417, {"deep": [marked("all")]}
        raise ValueError
    @route
    @sensitive_variables("combination")
    async def awaited(request):
        await asyncio.sleep(0)
        callee(marked("async"), "top")
    @route
    class Method(View):
        @method_decorator(sensitive_variables("combination"))
        def get(self, request):
            self.check()
        def check(self):
            try:
                callee(marked("caught"), "top")
            except ValueError:
                logging.exception("went on")
            callee(marked("method"), "top")
    @route
    @sensitive_variables("combination")
    def passes(request):
        combination = marked("passes")
        sqlite3.connect(":memory:").execute("SELECT ?", [combination]).fetchall()
        return HttpResponse(combination)
    for name in "named", "everything", "awaited", "method", "passes":
        client.get(f"/{name}")
    """
    recorded(START + DJANGO + source)
    served = requests_by_url(store)
    assert leaks(store) == set()
    for url in ("/named", "/awaited", "/method"):
        assert innermost_locals(served[url]) == {"combination": "<secret>", "shelf": "top"}
    assert innermost_locals(served["/everything"]) == dict.fromkeys(("request", "digits", "nested"), "<secret>")
    assert served["/passes"]["data"]["response_body"] == "<secret>"


def test_django_sensitive_post_parameters_in_every_form(store):
    source = """
    import httpx
    from django.core.asgi import get_asgi_application
    from django.core.wsgi import get_wsgi_application
    from django.views.decorators.csrf import csrf_exempt
    def fail(request):
        posted, complaint = request.POST, request.POST["ailment"]
        log("treating %s", complaint)
        raise ValueError
    @route
    @csrf_exempt
    @sensitive_post_parameters("ailment", "code")
    def named(request):
        fail(request)
    @route
    @csrf_exempt
    @sensitive_post_parameters()
    async def everything(request):
        fail(request)
    @route
    @csrf_exempt
    def later(request):
        return sensitive_post_parameters("ailment", "code")(fail)(request)
    @route
    @method_decorator(sensitive_post_parameters("ailment", "code"), name="dispatch")
    class Refused(View):
        pass
    def form(label):
        return {"ailment": marked(label), "code": "41", "ward": "east"}
    web = httpx.Client(transport=httpx.WSGITransport(get_wsgi_application()), base_url="http://shop")
    web.post("/named?form", data=form("form"))
    web.post("/named?multipart", data=form("multipart"), files={"scan": b"\\0" * 99})
    web.post("/named?cut", data={"history": "a row " * 5000} | form("cut"))
    web.post("/later", data=form("later"))
    async def post():
        web = httpx.AsyncClient(transport=httpx.ASGITransport(get_asgi_application()), base_url="http://shop")
        await web.post("/everything", data=form("all"))
        assert (await web.post("/refused", data=form("refused"))).status_code == 403
        await web.post("/named?json", json=form("json"))
    asyncio.run(post())
    """
    recorded(START + DJANGO + source)
    bodies = {url: request["data"]["request_body"] for url, request in requests_by_url(store).items()}
    assert leaks(store) == set()
    masked = {"ailment": "<secret>", "code": "<secret>", "ward": "east"}
    assert [bodies[url] for url in ("/named?form", "/later", "/refused", "/named?json")] == [masked] * 4
    assert bodies["/named?multipart"] == masked | {"scan": "<file upload>"}
    assert innermost_locals(requests_by_url(store)["/named?form"])["posted"] == masked | {"ward": ["east"]}
    assert bodies["/everything"] == dict.fromkeys(masked, "<secret>")


def test_secret_types_hidden_fields_and_hidden_frames(store):
    source = """
    import attrs, dataclasses, fastapi, fastapi.testclient, pydantic
    from starlette.datastructures import Secret
    PARTNER, LEDGER = pydantic.SecretStr(marked("setting")).get_secret_value(), Secret(marked("starlette"))
    class Order(pydantic.BaseModel):
        sku: str
        voucher: pydantic.SecretStr
        memo: str = pydantic.Field(marked("field"), repr=False)
    @dataclasses.dataclass
    class Safe:
        shelf: str
        combination: str = dataclasses.field(repr=False)
    @attrs.define
    class Door:
        knock: str = attrs.field(repr=False)
    def hidden(word):
        __traceback_hide__ = True
        raise ValueError
    app = fastapi.FastAPI()
    @app.post("/orders")
    async def place(order: Order):
        safe, door = Safe("top", marked("dataclass")), Door(marked("attrs"))
        log("asking %s and %s with %s, %s", PARTNER, str(LEDGER), safe.combination, door.knock)
        hidden(marked("hidden"))
    client = fastapi.testclient.TestClient(app, raise_server_exceptions=False)
    client.post("/orders", json={"sku": "k-1", "voucher": marked("body")})
    class Batch(pydantic.BaseModel):
        orders: list[Order] | None
    batches = fastapi.APIRouter()
    @batches.post("/batches")
    def place_all(batch: Batch): ...
    app.include_router(batches, prefix="/v2")
    refused = client.post("/v2/batches", json={"orders": [{"voucher": [marked("invalid")], "memo": "41"}]})
    assert refused.status_code == 422
    """
    recorded(START + source)
    assert leaks(store) == set()
    assert stored(store, "http.server")[0]["data"]["request_body"] == {"sku": "k-1", "voucher": "<secret>"}
    assert stored(store, "http.server")[1]["data"]["request_body"] == {
        "orders": [{"voucher": "<secret>", "memo": "<secret>"}]
    }
    *_, view, hidden = stored(store, "exception")[0]["data"]["frames"]
    assert view["locals"]["safe"] == {"__type__": "Safe", "shelf": "top", "combination": "<secret>"}
    assert (hidden["function"], "locals" in hidden) == ("hidden", False)
