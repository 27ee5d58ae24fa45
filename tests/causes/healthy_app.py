"""A depot with no faults, whose work only looks like one. It prints the id of the bundle of each story."""

import json
import secrets
import sqlite3
import sys
import threading

from flask import Flask, request

app = Flask("depot")
meanwhile = []
db = sqlite3.connect("depot.db", check_same_thread=False)
db.executescript("""
    CREATE TABLE parcels (id INTEGER PRIMARY KEY, kilos INT, state TEXT, scans INT DEFAULT 0);
    CREATE TABLE labels (id INTEGER PRIMARY KEY, parcel_id INT, state TEXT);
    CREATE TABLE watchers (id INTEGER PRIMARY KEY, parcel_id INT, user_id INT);
    CREATE TABLE totals (name TEXT PRIMARY KEY, n INT); INSERT INTO totals VALUES ('scans', 0);
    CREATE TABLE outbox (id INTEGER PRIMARY KEY); INSERT INTO outbox VALUES (1), (2), (3);
""")


def run(sql, *params):
    cursor = db.execute(sql, params)
    rows = cursor.fetchall()
    db.commit()
    return rows if cursor.description else cursor.rowcount


def pause():
    while meanwhile:
        thread = threading.Thread(target=meanwhile.pop())
        thread.start()
        thread.join()


@app.post("/parcels")
def accept():
    ((parcel,),) = run("INSERT INTO parcels (kilos, state) VALUES (?, 'waiting') RETURNING id", request.json["kilos"])
    return {"id": parcel, "kilos": request.json["kilos"], "state": "waiting"}


@app.post("/parcels/<int:parcel>/state")
def set_state(parcel):
    run("SELECT id FROM parcels WHERE id = ?", parcel)
    pause()
    run("UPDATE parcels SET state = ? WHERE id = ?", request.json["state"], parcel)
    return {}


@app.post("/parcels/<int:parcel>/labels")
def label(parcel):
    run("INSERT INTO labels (parcel_id, state) VALUES (?, 'waiting')", parcel)
    return {"parcel_id": parcel, "state": "waiting"}


@app.get("/states")
def states():
    return {"first": "waiting", "page": 1}


@app.get("/vans/<int:van>")
def van(van):
    return {"id": van, "state": "waiting"}


@app.get("/parcels/<int:parcel>/preview")
def preview(parcel):
    return {"id": parcel, "state": request.args["state"]}


@app.post("/parcels/<int:parcel>/watch")
def watch(parcel):
    run("INSERT INTO watchers (parcel_id, user_id) VALUES (?, ?)", parcel, int(request.authorization.token))
    return {}


@app.post("/parcels/<int:parcel>/unwatch")
def unwatch(parcel):
    run("DELETE FROM watchers WHERE parcel_id = ?", parcel)
    return {}


@app.post("/count")
def count():
    run("SELECT n FROM totals WHERE name = ?", "scans")
    pause()
    run("INSERT INTO totals VALUES (?, 1) ON CONFLICT (name) DO UPDATE SET n = n + 1", "scans")
    return {}


@app.put("/totals/<name>")
def set_total(name):
    if not run("UPDATE totals SET n = ? WHERE name = ?", 5, name):
        run("INSERT INTO totals VALUES (?, ?)", name, 5)
    return {}


@app.post("/drain")
def drain():
    while run("DELETE FROM outbox WHERE id IN (SELECT id FROM outbox LIMIT ?)", 1):
        pass
    return {}


@app.post("/sweep")
def sweep():
    while run("UPDATE parcels SET scans = ? WHERE id IN (SELECT id FROM parcels WHERE scans = 0 LIMIT 2)", 1):
        pass
    return {}


@app.post("/parcels/<int:parcel>/scan")
def scan(parcel):
    for end in (db.rollback, db.commit):  # as after a deadlock
        db.execute("UPDATE parcels SET scans = scans + 1 WHERE id = ?", [parcel])
        end()
    return {}


def ask(path, body=None, method="POST", user=1):
    bundle = secrets.token_hex(16)
    headers = {"traceparent": f"00-{bundle}-{'1' * 16}-01", "authorization": f"Bearer {user}"}
    app.test_client().open(path, method=method, json=body, headers=headers).close()
    return bundle


def stories():
    for parcel in range(1, 7):
        ask("/parcels", {"kilos": parcel})
        ask(f"/parcels/{parcel}/state", {"state": "loaded"})
        ask(f"/parcels/{parcel}/watch")
    yield "a new row with a value that older rows had", ask("/parcels", {"kilos": 3})
    yield "a new row of another table", ask("/parcels/2/labels")
    yield "a constant", ask("/states", method="GET")
    yield "another thing with the same id", ask("/vans/2", method="GET")
    yield "an echo", ask("/parcels/2/preview?state=waiting", method="GET")
    yield "the same request by another user", ask("/parcels/6/watch", user=2)
    ask("/parcels/5/unwatch")
    yield "the same request after it was undone", ask("/parcels/5/watch")
    ask("/parcels/6/state", {"state": "back"})
    yield "a state that is set again", ask("/parcels/6/state", {"state": "loaded"})
    meanwhile.append(lambda: ask("/parcels/4/state", {"state": "held"}))
    yield "a write that did not read its column", ask("/parcels/4/state", {"state": "gone"})
    meanwhile.append(lambda: ask("/count"))
    yield "an upsert that adds", ask("/count")
    yield "an update and else an insert", ask("/totals/vans", method="PUT")
    yield "deleting in batches", ask("/drain")
    yield "updating in batches", ask("/sweep")
    yield "a transaction that is tried again", ask("/parcels/1/scan")


json.dump(dict(stories()), sys.stdout)
