"""The order service, with a bug."""

import sqlite3
from contextlib import closing

from flask import Flask, abort, request

app = Flask(__name__)


def connect():
    db = sqlite3.connect("orders.db")
    db.row_factory = sqlite3.Row
    return db


with closing(connect()) as db, app.open_resource("schema.sql", "r") as schema:
    db.executescript(schema.read())


def total_cents(lines, discount_percent):
    return sum(line["cents"] for line in lines) * (100 - discount_percent) // 100


def describe(db, order_id):
    order = db.execute("SELECT * FROM orders WHERE id = ?", (order_id,)).fetchone() or abort(404)
    lines = [dict(row) for row in db.execute("SELECT title, cents FROM lines WHERE order_id = ?", (order_id,))]
    return {"lines": lines, "total_cents": total_cents(lines, order["discount_percent"])}


@app.get("/orders/<int:order_id>")
def show(order_id):
    with closing(connect()) as db:
        return describe(db, order_id)


@app.put("/orders/<int:order_id>/coupon")
def apply_coupon(order_id):
    with closing(connect()) as db, db:
        db.execute(
            "UPDATE orders SET discount_percent = (SELECT percent FROM coupons WHERE name = ? AND active) WHERE id = ?",
            (request.json["coupon"].upper(), order_id),
        )
        return describe(db, order_id)
