"""What a summary says of cached values, in one recording of a shop that caches well and badly."""

import os
import subprocess
import sys

import pytest

from crumbs_core.storage.files.store import FileStore
from crumbs_mcp import Library
from tests.support.stores import T0, event, stored, write

SHOP = """
import crumbs_recorder as crumbs; crumbs.init("shop")
import json, os, pickle, sqlite3, subprocess, flask, redis
r = redis.Redis.from_url(os.environ["REDIS"])
db = sqlite3.connect("shop.db", isolation_level=None)
db.row_factory = sqlite3.Row
db.execute("CREATE TABLE products (id INTEGER PRIMARY KEY, title TEXT, price INT, note TEXT, shelf INT)")
db.executemany("INSERT INTO products VALUES (?, ?, 1200, 'none', ?)", [(n, f"Tea {n}", n) for n in range(1, 20)])
app = flask.Flask("shop")

def cached(key, load):
    codec = pickle if "pickled" in flask.request.args else json
    if (held := r.get(key)) is not None:
        return codec.loads(held)
    r.set(key, codec.dumps(value := load()), ex=600)
    return value

@app.get("/products/<int:id>")
def product(id):
    found = cached(f"product:{id}", lambda: dict(db.execute("SELECT * FROM products WHERE id = ?", [id]).fetchone()))
    return {name: found[name] for name in ("id", "title", "price")}

@app.get("/shelves/<int:id>")
def shelf(id):
    rows = lambda: db.execute("SELECT id, title FROM products WHERE shelf = ?", [id])
    return cached(f"shelf:{id}", lambda: list(map(dict, rows())))

@app.get("/pages/<int:id>")
def page(id):
    title = db.execute("SELECT * FROM products WHERE id = ?", [id]).fetchone()["title"]
    return " " * 20_000 + cached(f"heading:{id}", lambda: f"<h1>{title}</h1>")

@app.get("/sentences/<int:id>")
def sentence(id):
    return "It costs {price} yen.".format(**product(id))

@app.get("/versioned/<int:id>")
def versioned(id):
    version = r.get("version")
    reply = product(id)
    r.set("version", version or pickle.dumps("a"))
    return reply

@app.route("/sql", methods=["GET", "POST"])
def change():
    db.execute(flask.request.args["sql"])
    if key := flask.request.args.get("forget"):
        r.delete(key)
    return ""

client = app.test_client()
def story(name, url, *statements, forget="", how=client.post, then=lambda: None):
    client.get(url, headers={"X-Story": f"{name} filled"})
    for sql in statements:
        how("/sql", query_string={"sql": sql, "forget": forget}, headers={"X-Story": f"{name} changed"})
    then()
    client.get(url, headers={"X-Story": name})

price = "UPDATE products SET price = {1} WHERE id = {0}".format
story("stale", "/products/1", price(1, 1300), price(1, 1400))
story("wrong key", "/products/2", price(2, 1500), forget="products:2")
story("pickled", "/products/3?pickled", price(3, 1500))
story("deleted", "/products/4", "DELETE FROM products WHERE id = 4")
story("inserted", "/shelves/5", "INSERT INTO products VALUES (50, 'Oolong', 1, '', 5)")
story("long page", "/pages/16", "UPDATE products SET title = 'Genmaicha' WHERE id = 16")
db.execute("UPDATE products SET note = title WHERE id = 17")
story("draft", "/pages/17", "UPDATE products SET note = 'Draft' WHERE id = 17")
story("versioned", "/versioned/18?pickled", price(18, 1500))
story("sentence", "/sentences/19", price(19, 1500))
story("unchanged", "/products/6")
story("invalidated", "/products/7", price(7, 1500), forget="product:7")
story("other row", "/products/8", price(9, 1500))
story("changed back", "/products/10", price(10, 1500), price(10, 1200))
story("unused column", "/products/11", "UPDATE products SET note = 'organic' WHERE id = 11")
story("changed by reading", "/products/12", price(12, 1201), how=client.get)
story("other shelf", "/shelves/13", "INSERT INTO products VALUES (51, 'Pu-erh', 1, '', 14)")
unrecorded = ["redis-cli", "-u", os.environ["REDIS"].replace("//:", "//default:"), "set", "product:15"]
other = json.dumps({"id": 15, "title": "Tea 15", "price": 7})
story("other writer", "/products/15", then=lambda: subprocess.run([*unrecorded, other], capture_output=True))
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory, redis_port):
    folder = tmp_path_factory.mktemp("shop")
    (folder / "shop.py").write_text(SHOP, encoding="utf-8")
    own = {"REDIS": f"redis://:tr0ub4dor-and-3@127.0.0.1:{redis_port}/0", "CRUMBS_DIR": str(folder / ".crumbs")}
    subprocess.run([sys.executable, "shop.py"], cwd=folder, env=os.environ | own, check=True)
    requests = stored(FileStore(folder / ".crumbs"), "http.server")
    return Library(folder / ".crumbs"), {one["data"]["request_headers"]["x-story"]: one["cid"] for one in requests}


@pytest.mark.parametrize(
    ("story", "words"),
    [
        ("stale", "gave price 1200, but products «id=1» has since changed to 1400"),
        ("wrong key", "did not delete this entry, but only «products:2» at shop.py:"),
        ("pickled", "gave price 1200, but products «id=3» has since changed to 1500"),
        ("long page", 'gave title «"Tea 16"»'),
        ("versioned", "Stale cache entry: «product:18»"),
        ("sentence", "gave price 1200, but products «id=19»"),
        ("deleted", "products «id=4» has since been deleted"),
        ("inserted", "lacks products «id=50»"),
    ],
)
def test_a_stale_entry_is_one_finding_that_names_both_runs(shop, story, words):
    library, runs = shop
    text = library.summary(runs[story]).text
    assert text.count("Stale cache entry") == 1
    assert "Stale reply" not in text
    assert words in text
    assert all(f"[{runs[f'{story} {role}'][:8]}:e" in text for role in ("filled", "changed"))


@pytest.mark.parametrize(
    "story",
    [
        "unchanged",
        "invalidated",
        "other row",
        "changed back",
        "unused column",
        "changed by reading",
        "other shelf",
        "draft",
    ],
)
def test_a_cache_that_works_as_meant_is_no_finding(shop, story):
    library, runs = shop
    text = library.summary(runs[story]).text
    assert "Stale" not in text
    assert ("Cache miss, then SET" if story == "invalidated" else "old, written by GET /") in text
    assert ("has since" in text) == (story in ("unused column", "changed by reading"))


def test_no_writer_is_claimed_for_a_value_that_no_recorded_run_wrote(shop):
    library, runs = shop
    text = library.summary(runs["other writer"]).text
    assert "Cache hit «product:15»" in text
    assert "written by" not in text


def test_events_and_search_show_an_entry(shop):
    library, runs = shop
    assert f"[{runs['stale filled'][:8]}:e" in library.events(runs["stale"], kind="cache").text
    assert "cache DEL «products:2» at shop.py" in library.search("products:2 DEL").text


@pytest.mark.parametrize(("ttl", "is_finding"), [(10, False), (11, True), (None, True)])
def test_an_entry_that_lasts_only_seconds_is_no_finding(store, library, ttl, is_finding):
    entry = {"store": "here", "key": "price", "value": 1200, "digest": "ab"}
    read = {"database": "db", "table": "teas", "operation": "SELECT", "statement": "SELECT * FROM teas WHERE id = 1"}
    row = {"database": "db", "table": "teas", "key": {"id": 1}}
    runs = [
        [
            event("db.query", "SELECT teas", read | {"rows": [{"id": 1, "price": 1200}], "row_count": 1}),
            event("cache", "SET price", entry | {"command": "SET", "operation": "set", "ttl": ttl}),
        ],
        [event("db.row", "teas", row | {"before": {"id": 1, "price": 1200}, "after": {"id": 1, "price": 9}})],
        [event("cache", "GET price", entry | {"command": "GET", "operation": "get", "hit": True})],
    ]
    for place, inside in enumerate(runs):
        request = event("http.server", "POST /", {"method": "POST", "status_code": 200}, duration_ms=9)
        write(store, f"run{place}", request, *(one | {"parent": "s1"} for one in inside), at=T0 + place)
    text = library.summary("run2").text
    assert "has since changed to 9" in text
    assert ("Stale cache entry" in text) == is_finding
