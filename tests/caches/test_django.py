"""Django's cache on each backend, with sessions and `cache_page`."""

import subprocess

import pytest

from tests.support.processes import free_port, need, recorded, wait_for
from tests.support.redis import listens
from tests.support.stores import everything_on_disk, stored

SITE = """
import asyncio, os, sys, django
from django.conf import settings
own = "django.core.cache.backends."
settings.configure(
    SECRET_KEY="k" * 50, ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db.sqlite3"}},
    MIDDLEWARE=["django.contrib.sessions.middleware.SessionMiddleware"],
    SESSION_ENGINE="django.contrib.sessions.backends.cache",
    CACHES={
        "default": {"BACKEND": own + "redis.RedisCache", "LOCATION": os.environ["REDIS"]},
        "django-redis": {"BACKEND": "django_redis.cache.RedisCache", "LOCATION": os.environ["REDIS"], "VERSION": 2},
        "locmem": {"BACKEND": own + "locmem.LocMemCache"},
        "file": {"BACKEND": own + "filebased.FileBasedCache", "LOCATION": os.path.abspath("entries")},
        "database": {"BACKEND": own + "db.DatabaseCache", "LOCATION": "entries"},
        "memcached": {"BACKEND": own + "memcached.PyMemcacheCache", "LOCATION": sys.argv[1]},
    },
)
django.setup()
from django.core.cache import caches
from django.core.management import call_command
from django.db import connection
from django.http import HttpResponse
from django.test import Client
from django.urls import path
from django.views.decorators.cache import cache_page
"""
CALLS = """
call_command("createcachetable")
for alias in settings.CACHES:
    cache = caches[alias]
    with crumbs.bundle(alias):
        assert cache.get("menu", 5) == 5
        cache.set("menu", {"tea": 3, "password": "hunter" + "22"}, 60)
        assert cache.get("menu")["tea"] == 3 and not cache.add("menu", 0)
        cache.set_many({"a": 1, "b": [2]}, timeout=None)
        assert cache.get_many(["b", "c"]) == {"b": [2]} and cache.incr("a") == 2
        assert cache.get_or_set("d", lambda: "made") == "made" == asyncio.run(cache.aget("d"))
        cache.delete("menu")
"""
PAGES = """
def query(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchall()
query("CREATE TABLE products (id INTEGER PRIMARY KEY, title TEXT)"), query("INSERT INTO products VALUES (1, 'Sencha')")
@cache_page(600)
def page(request):
    return HttpResponse(f"<h1>{query('SELECT id, title FROM products WHERE id = 1')[0][1]}</h1>")
def rename(request):
    request.session["renamed"] = True
    query("UPDATE products SET title = 'Matcha' WHERE id = 1")
    return HttpResponse()
urlpatterns = [path("page", page), path("rename", rename)]
client = Client()
client.get("/page"), client.post("/rename"), client.post("/rename"), client.get("/page")
print(client.cookies["sessionid"].value)
"""


@pytest.fixture
def memcached():
    program, port = need("memcached", "install it, as with `apt install memcached`"), free_port()
    with subprocess.Popen([program, "-l", "127.0.0.1", "-p", str(port), "-u", "nobody"]) as server:
        try:
            wait_for(lambda: listens(port))
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()


def test_every_backend_gives_the_same_events_and_none_beneath_them(store, library, redis_url, memcached):
    recorded(SITE + CALLS, memcached)
    runs = stored(store, "span")
    systems = []
    for run in runs:
        events = [event["data"] for event in stored(store, cid=run["cid"]) if event["kind"] != "span"]
        assert [(data["command"], data["key"][3:], data.get("hit"), data.get("ttl")) for data in events] == [
            *(("get", "menu", False, None), ("set", "menu", None, 60), ("get", "menu", True, None)),
            *(("add", "menu", None, 300), ("set_many", "a", None, None), ("set_many", "b", None, None)),
            *(("get_many", "b", True, None), ("get_many", "c", False, None), ("incr", "a", None, None)),
            *(("get", "d", False, None), ("add", "d", None, 300), ("get", "d", True, None), ("get", "d", True, None)),
            ("delete", "menu", None, None),
        ], run["name"]
        assert events[2]["value"] == {"tea": 3, "password": "<secret>"}
        assert events[3]["applied"] is False
        assert events[5]["digest"] == events[6]["digest"]
        assert all(data["caller"].startswith("app.py:") for data in events[:12])
        assert library.summary(run["cid"], max_tokens=4000).text.count("old, written by") == 3
        systems.append({data["system"] for data in events})
    assert systems == [{"redis"}, {"redis"}, {"locmem"}, {"file"}, {"database"}, {"memcached"}]
    assert [word for word in (b"hunter22", b"tr0ub4dor", b"gAWV") if word in everything_on_disk(store)] == []


def test_a_cached_page_is_traced_to_its_writer_and_a_session_keeps_its_secret(store, library, redis_url):
    session_id = recorded(SITE + PAGES, "unused").stdout.strip()
    assert session_id.encode() not in everything_on_disk(store)
    first, rename, again, last = (request["cid"] for request in stored(store, "http.server"))
    text = library.summary(last).text
    assert "Stale cache entry" in text
    assert """gave title «"Sencha"», but products «id=1» has since changed to «"Matcha"»""" in text
    assert all(f"[{cid[:8]}:e" in text for cid in (first, rename))
    assert "of the session" in library.summary(again).text
