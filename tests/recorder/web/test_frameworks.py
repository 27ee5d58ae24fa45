"""The same shop on each framework and server, started with `crumbs run` and asked over a socket."""

import http.client
import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.processes import recorded, wait_for
from tests.support.stores import everything_on_disk, stored
from tests.support.web import exceptions, messages, requests_by_url, serving

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
STACKS = {
    "flask run --reload": ("-m flask --app on_flask run --reload --port {port}", "<int:number>"),
    "flask on gunicorn": ("-m gunicorn -w 2 --threads 2 --preload -b 127.0.0.1:{port} on_flask:app", "<int:number>"),
    "django runserver": ("on_django.py runserver {port}", "<int:number>"),
    "django on uvicorn": ("-m uvicorn on_django:asgi_app --port {port}", "<int:number>"),
    "fastapi on uvicorn": ("-m uvicorn on_fastapi:app --workers 2 --port {port}", "{number}"),
    "starlette on uvicorn": ("-m uvicorn on_starlette:app --reload --port {port}", "{number:int}"),
}


@pytest.fixture(autouse=True)
def apps(project):
    shutil.copytree(Path(__file__).with_name("apps"), project, dirs_exist_ok=True)


@pytest.mark.parametrize("stack", STACKS)
def test_a_shop_is_recorded_with_no_change_to_it(store, stack):
    command, parameter = STACKS[stack]
    with serving(sys.executable, *command.split()) as server:
        assert server.ask("/shop/items/0", traceparent=f"00-{TRACE}-00f067aa0ba902b7-01")[0] == 500
        with ThreadPoolExecutor(4) as pool:
            replies = pool.map(server.ask, [f"/shop/items/{number}" for number in range(1, 7)])
        assert [json.loads(body)["cents"] for _, body in replies] == [600, 300, 200, 150, 120, 100]
        assert (
            server.ask("/orders", '{"sku": "k-1", "password": "hunter22"}', content_type="application/json")[0] == 200
        )
        assert server.ask("/sold-out") == (409, b"sold out")
        assert server.ask("/missing")[0] == 404
        assert server.ask("/export") == (200, b"one\ntwo\n")
        with suppress(http.client.HTTPException, ConnectionError):
            server.ask("/export?fail=1")
        wait_for(lambda: len(stored(store, "http.server")) == 12)
    served = requests_by_url(store)

    crash = served["/shop/items/0"]
    assert (crash["cid"], crash["name"]) == (TRACE, f"GET /shop/items/{parameter}")
    assert (crash["status"], crash["data"]["status_code"]) == ("error", 500)
    assert exceptions(crash) == [("ZeroDivisionError", False)]
    frame = next(event for event in crash["inside"] if event["kind"] == "exception")["data"]["frames"][-1]
    assert (frame["file"], frame["source"], frame["locals"]) == ("pricing.py", "return 600 // number", {"number": 0})
    assert crash["data"]["code"]["pricing.py"] == ["price"]

    for number in range(1, 7):
        request = served[f"/shop/items/{number}"]
        assert (request["status"], messages(request)) == ("ok", [f"pricing {number}"])

    order = served["/orders"]["data"]
    assert (order["request_body"], order["response_body"]) == ({"sku": "k-1", "password": "<secret>"}, {"sku": "k-1"})
    assert b"hunter22" not in everything_on_disk(store)

    assert (served["/sold-out"]["status"], exceptions(served["/sold-out"])) == ("ok", [("SoldOut", True)])
    assert (served["/missing"]["status"], exceptions(served["/missing"])) == ("ok", [])
    assert (served["/export"]["data"]["response_body"], messages(served["/export"])) == ("one\ntwo\n", ["streaming"])
    broken = served["/export?fail=1"]
    assert (broken["status"], exceptions(broken)) == ("error", [("LookupError", False)])
    assert stored(store, "process")[0]["status"] == "ok"


def test_after_a_reload_the_new_code_is_recorded(store):
    with serving(sys.executable, *STACKS["starlette on uvicorn"][0].split()) as server:
        assert server.ask("/shop/items/0")[0] == 500
        source = Path("pricing.py").read_text(encoding="utf-8")

        def reloaded():
            if "Reloading" not in Path("../server.txt").read_text(encoding="utf-8"):
                Path("pricing.py").write_text(source.replace("// number", "* number"), encoding="utf-8")
            with suppress(ConnectionError):
                return server.ask("/shop/items/0")[0] == 200

        wait_for(reloaded)
    statuses = [event["data"]["status_code"] for event in stored(store, "http.server")]
    assert (statuses[0], statuses[-1]) == (500, 200)


@pytest.mark.parametrize(
    "client",
    [
        "import on_flask; client = on_flask.app.test_client()",
        "import on_django, django.test; client = django.test.Client(raise_request_exception=False)",
        "import on_fastapi, fastapi.testclient; "
        "client = fastapi.testclient.TestClient(on_fastapi.app, raise_server_exceptions=False)",
    ],
    ids=["flask", "django", "fastapi"],
)
def test_the_requests_of_a_test_client_stay_in_the_bundle_that_makes_them(store, client):
    recorded(f"""
        {client}
        with crumbs.bundle("check", id="check"):
            assert [client.get(f"/shop/items/{{number}}").status_code for number in (1, 0)] == [200, 500]
    """)
    assert [event["status"] for event in stored(store, "http.server", "check")] == ["ok", "error"]
    assert [event["name"] for event in stored(store, "exception", "check")] == ["ZeroDivisionError"]
    assert not stored(store, "http.client")


def test_django_rest_framework_reports_a_server_error_that_it_handles_but_no_bad_request(store):
    recorded("""
        import django.test, django.urls, on_django
        on_django.settings.REST_FRAMEWORK = {"DEFAULT_AUTHENTICATION_CLASSES": [], "UNAUTHENTICATED_USER": None}
        from rest_framework import decorators, exceptions
        @decorators.api_view()
        def view(request, name):
            raise getattr(exceptions, name)
        on_django.urlpatterns.append(django.urls.path("api/<name>", view))
        client = django.test.Client()
        assert [client.get(f"/api/{name}").status_code for name in ("ParseError", "APIException")] == [400, 500]
    """)
    served = requests_by_url(store)
    assert [exceptions(request) for request in served.values()] == [[], [("APIException", True)]]
