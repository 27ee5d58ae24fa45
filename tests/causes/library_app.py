"""A lending library with a fault of each kind. It plays the stories and prints the id of the bundle of each."""

import json
import secrets
import sqlite3
import sys
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer

from flask import Flask, abort, request

app = Flask("library")
covers = {"reply": {"url": "a.png", "width": 300}}
cache = {}
meanwhile = []
connection = sqlite3.connect("library.db", check_same_thread=False)
connection.row_factory = sqlite3.Row
connection.executescript(
    "CREATE TABLE books (id INTEGER PRIMARY KEY, title TEXT UNIQUE, days INT, copies INT, extra TEXT);"
    "CREATE TABLE fines (id INTEGER PRIMARY KEY, book INT, cents INT);"
    "CREATE TABLE options (name TEXT PRIMARY KEY, value TEXT); INSERT INTO options VALUES ('renewals', 'on')"
)


def run(sql, *params):
    rows = connection.execute(sql, params).fetchall()
    connection.commit()
    return rows[0] if rows else None


@app.post("/books")
def add():
    extra = json.dumps({"shelf": "A", "floor": 2})
    try:
        connection.execute(
            "INSERT INTO books VALUES (?, ?, 14, 3, ?)", (request.json["id"], request.json["title"], extra)
        )
        connection.commit()
    except sqlite3.IntegrityError:
        connection.rollback()
        if request.json.get("strict"):
            abort(409)
    return {"added": True}


@app.put("/books/<int:book>")
def edit(book):
    run("UPDATE books SET days = ?, extra = ? WHERE id = ?", request.json.get("days"), request.json["extra"], book)
    return {}


@app.post("/weed")
def weed():
    run("DELETE FROM books WHERE id > ?", request.json["above"])
    return {}


@app.get("/books/<int:book>/due")
def due(book):
    row = run("SELECT * FROM books WHERE id = ?", book)
    return {"weeks": row["days"] // 7, "floor": json.loads(row["extra"])["floor"]}


@app.get("/books/<int:book>/card")
def card(book):
    if book not in cache:
        cache[book] = dict(run("SELECT title, days FROM books WHERE id = ?", book))
    return cache[book]


@app.post("/books/<int:book>/lend")
def lend(book):
    copies = run("SELECT copies FROM books WHERE id = ?", book)["copies"]
    while meanwhile:
        thread = threading.Thread(target=meanwhile.pop())
        thread.start()
        thread.join()
    run("UPDATE books SET copies = ? WHERE id = ?", copies - 1, book)
    return {"left": copies - 1}


@app.post("/books/<int:book>/renew")
def renew(book):
    allowed = run("SELECT value FROM options WHERE name = ?", "renewals")["value"] == "on"
    return {"book": book, "renewed": allowed}


@app.put("/options/<name>")
def set_option(name):
    run("UPDATE options SET value = ? WHERE name = ?", request.json["value"], name)
    return {}


@app.post("/fines")
def fine():
    run("INSERT INTO fines (book, cents) VALUES (?, ?)", request.json["book"], int(request.json["cents"]))
    return {}


@app.post("/count")
def count():
    return {"found": sum(bool(run("SELECT id FROM books WHERE title = ?", title)) for title in request.json["titles"])}


@app.get("/cover")
def cover():
    with urllib.request.urlopen(f"http://127.0.0.1:{partner.server_port}/covers") as reply:
        return {"url": json.load(reply).get("url")}


class Partner(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(covers["reply"]).encode())

    def log_message(self, *arguments):
        pass


def ask(method, path, body=None):
    bundle = secrets.token_hex(16)
    app.test_client().open(
        path, method=method, json=body, headers={"traceparent": f"00-{bundle}-{'1' * 16}-01"}
    ).close()
    return bundle


def passing(method, path, body=lambda book: None):
    return [ask(method, path.format(book), body(book)) for book in range(1, 9)]


def stories():
    extra = json.dumps({"shelf": "A", "floor": 2})
    healthy = [ask("POST", "/books", {"id": book, "title": f"Title {book}"}) for book in range(1, 21)]
    healthy += passing("GET", "/books/{}/due") + passing("GET", "/books/{}/card") + passing("POST", "/books/{}/lend")
    healthy += passing("POST", "/books/{}/renew") + passing("GET", "/cover")
    healthy += passing("POST", "/fines", lambda book: {"book": book, "cents": 50 + book})
    healthy += passing("POST", "/count", lambda book: {"titles": [f"Title {n}" for n in range(1, 2 + book % 3)]})
    healthy += [ask("GET", "/books/2/card"), ask("POST", "/books", {"id": 1, "title": "Title 1", "strict": True})]
    yield "healthy", healthy
    ask("PUT", "/books/10", {"extra": extra})
    yield "nulled", ask("GET", "/books/10/due")
    ask("PUT", "/books/11", {"days": 14, "extra": json.dumps({"shelf": "A"})})
    yield "dropped", ask("GET", "/books/11/due")
    ask("POST", "/weed", {"above": 19})
    yield "gone", ask("GET", "/books/20/due")
    yield "missed", ask("PUT", "/books/99", {"days": 7, "extra": extra})
    yield "swallowed", ask("POST", "/books", {"id": 30, "title": "Title 1"})
    meanwhile.append(lambda: ask("POST", "/books/12/lend"))
    yield "lost", ask("POST", "/books/12/lend")
    ask("PUT", "/books/3", {"days": 28, "extra": extra})
    yield "stale", ask("GET", "/books/3/card")
    yield "twice", ask("POST", "/fines", {"book": 8, "cents": 58})
    covers["reply"] = {"image": {"url": "a.png"}, "width": 300}
    yield "partner", ask("GET", "/cover")
    yield "format", ask("POST", "/fines", {"book": 9, "cents": "0,55"})
    ask("PUT", "/options/renewals", {"value": "off"})
    yield "setting", ask("POST", "/books/9/renew")
    yield "scale", ask("POST", "/count", {"titles": [f"A rather long title, number {n}" for n in range(700)]})


partner = HTTPServer(("127.0.0.1", 0), Partner)
threading.Thread(target=partner.serve_forever, daemon=True).start()
json.dump(dict(stories()), sys.stdout)
