"""Real applications hand a person's values from function to function. None of them may reach a disk."""

import inspect
import shutil
import sys
from pathlib import Path

import pytest
from django.contrib.auth import hashers

from tests.sharing.test_export import exported, members
from tests.support.processes import crumbs, recorded, wait_for
from tests.support.stores import everything_on_disk, stored

PLANTED = {
    "password": "Vb7tqLm-plum",
    "email": "Zofia.Quillfeather@example.com",
    "full_name": "Zofia Quillfeather",
    "card": "4111 1111 1111 1111",
    "address": "12 Quillon Mews, Leeds",
}
BEARER, COOKIE, QUERY, ENVIRONMENT, VAULT = (f"{word}4kq9Zt27xw" for word in ("br", "ck", "qy", "en", "vt"))
FORBIDDEN = ["vb7tqlm", "quillfeather", "zofia", "4111 1111", "41111111", "quillon", "4kq9zt27xw"]

SHOP = f"""
import base64, dataclasses, logging, os


@dataclasses.dataclass
class Entry:
    label: str
    text: str


def tidy(text):
    return text.strip().lower()


def encode(blob):
    return base64.b64encode(blob)


def keep(thing):
    if not thing:
        raise ValueError("empty")
    return thing


def refuse(given):
    raise ValueError(f"cannot use {{given}} here", given)


def connect(api_key):
    logging.getLogger("shop").warning("connecting as %s", api_key)


def get_api_key():
    return "".join(reversed({VAULT[::-1]!r}))


def handle(*values):
    keep("plain marker")
    connect(get_api_key())
    for value in (*values, os.environ["PAYMENT_SECRET"]):
        keep([tidy(value), Entry("given", value), {{"text": f"<{{value}}>"}}])
        keep(value.split())
        keep(value.encode())
        keep("x " * 195 + value)
        try:
            refuse(value)
        except ValueError:
            pass
    encode(f"ann:{{values[0]}}".encode())
"""
REQUEST = f"""
URL, BODY = "/login?access_token={QUERY}", {PLANTED!r}
HEADERS = {{"Authorization": "Bearer {BEARER}", "Cookie": "sessionid={COOKIE}"}}
"""
FLASK = """
from flask import Flask, request
app = Flask(__name__)

@app.post("/login")
def view():
    bearer = request.headers["Authorization"].split()[1]
    shop.handle(*map(request.json.get, BODY), bearer, request.cookies["sessionid"], request.args["access_token"])
    return "ok"

def send():
    return app.test_client(use_cookies=False).post(URL, json=BODY, headers=HEADERS)
"""
FASTAPI = """
from fastapi import FastAPI, Request
from fastapi.testclient import TestClient
app = FastAPI()

@app.post("/login")
async def view(given: dict, request: Request):
    bearer = request.headers["Authorization"].split()[1]
    shop.handle(*given.values(), bearer, request.cookies["sessionid"], request.query_params["access_token"])

def send():
    return TestClient(app).post(URL, json=BODY, headers=HEADERS)
"""
DJANGO = """
import django
from django.conf import settings
settings.configure(
    SECRET_KEY="k", ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], PASSWORD_HASHERS=["hashers.MD5PasswordHasher"],
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
)
django.setup()
from django.contrib.auth import authenticate, models
from django.core.management import call_command
from django.http import HttpResponse
from django.test import Client
from django.urls import path
call_command("migrate", verbosity=0)

def view(request):
    bearer = request.headers["Authorization"].split()[1]
    shop.handle(*request.POST.dict().values(), bearer, request.COOKIES["sessionid"], request.GET["access_token"])
    return HttpResponse(status=200 if authenticate(username="ann", password=request.POST["password"]) else 403)

urlpatterns = [path("login", view)]

def send():
    models.User.objects.create_user("ann", password=BODY["password"])
    return Client().post(URL, BODY, headers=HEADERS)
"""
TEST = """
import app, shop

def test_login():
    shop.keep(app.BODY["password"])
    reply = app.send()
    shop.keep(app.BODY["full_name"])
    assert reply.status_code == 200
    shop.keep("")
"""


@pytest.mark.parametrize("application", [FLASK, FASTAPI, DJANGO], ids=["flask", "fastapi", "django"])
def test_no_planted_value_is_in_the_store_or_a_ticket(application, store, library, monkeypatch):
    shutil.copy(inspect.getfile(hashers), "hashers.py")
    for name, source in {"shop": SHOP, "app": f"import shop{REQUEST}{application}", "test_app": TEST}.items():
        Path(f"{name}.py").write_text(source, encoding="utf-8")
    monkeypatch.setenv("PAYMENT_SECRET", ENVIRONMENT)
    crumbs("run", "--", sys.executable, "-m", "pytest", "-q", "--tb=no", "-p", "no:cacheprovider", status=1)
    (test,) = wait_for(lambda: stored(store, "test"))
    assert "plain marker" in library.calls(test["cid"], "keep").text
    library.search("connecting")  # builds the indexes
    ticket = members(exported(store, "bug.zip", test["cid"])).values()
    written = b"".join([everything_on_disk(store), *ticket, exported(store, "bug.html", test["cid"]).read_bytes()])
    text = written.decode("utf-8", "replace").lower()
    assert [text[at - 60 : at + 40] for value in FORBIDDEN if (at := text.find(value)) >= 0] == []


NAMED_BY_THE_CALLER = """
import types

SECRET_KEY, CACHE_KEY = "walnutferry3310", "orders page"
conf = types.SimpleNamespace(client_secret="walnutferry3311", services={"api_key": b"walnutferry3312"})


def digest(text):
    return len(text)


def material():
    return conf.services["api_key"]


class Client:
    SIGNING_SECRET = "walnutferry3313"

    def __init__(self):
        self._password = "walnutferry3314"

    def send(self):
        password = "walnutferry" + "3315"
        digest(f"as {self._password} now")
        return [digest(one) for one in (SECRET_KEY, conf.client_secret, self.SIGNING_SECRET, password, CACHE_KEY)]


client = Client()
"""


def test_a_secret_that_only_the_caller_names_is_masked_in_the_callee(store, library):
    Path("shop.py").write_text(NAMED_BY_THE_CALLER, encoding="utf-8")
    recorded("""
import shop
with crumbs.bundle("send", id="a"):
    shop.client.send(), shop.material()
crumbs.flush()
""")
    assert "orders page" in library.calls("a", "digest").text
    assert b"walnutferry" not in everything_on_disk(store)
