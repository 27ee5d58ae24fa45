"""A cart with a bug. It knows nothing of Crumbs."""

import sqlite3
from contextlib import closing

from flask import Flask, abort, redirect, request

app = Flask(__name__)


def connect():
    db = sqlite3.connect("cart.db")
    db.row_factory = sqlite3.Row
    return db


with closing(connect()) as db:
    db.executescript("""
        DROP TABLE IF EXISTS carts;
        CREATE TABLE carts(id INTEGER PRIMARY KEY, quantity INTEGER, shipping_cents INTEGER, email TEXT);
        INSERT INTO carts VALUES(7, 2, 600, NULL);
    """)


def describe(db, cart_id):
    cart = db.execute("SELECT * FROM carts WHERE id = ?", (cart_id,)).fetchone() or abort(404)
    shipping_each = cart["shipping_cents"] // cart["quantity"]
    return {"quantity": cart["quantity"], "shipping_each": shipping_each}


@app.get("/")
def page():
    return app.send_static_file("index.html")


@app.get("/carts/<int:cart_id>")
def show(cart_id):
    with closing(connect()) as db:
        return describe(db, cart_id)


@app.post("/carts/<int:cart_id>/quantity")
def change_quantity(cart_id):
    with closing(connect()) as db, db:
        db.execute("UPDATE carts SET quantity = quantity + ? WHERE id = ?", (request.json["by"], cart_id))
        return describe(db, cart_id)


@app.post("/carts/<int:cart_id>/email")
def set_email(cart_id):
    with closing(connect()) as db, db:
        db.execute("UPDATE carts SET email = ? WHERE id = ?", (request.form["email"], cart_id))
    return redirect("/", 303)
