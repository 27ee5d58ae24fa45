"""The Python API on a small app. Run it, then `crumbs summary`."""

import logging
import sqlite3

import crumbs_recorder as crumbs

crumbs.init(service="support-bot")

db = sqlite3.connect(":memory:")
db.execute("CREATE TABLE orders(id TEXT PRIMARY KEY, email TEXT, cents INTEGER, parcels INTEGER)")
with db:
    db.execute("INSERT INTO orders VALUES('ORD-8841', 'a@example.com', 4200, 2), ('ORD-8842', 'b@example.com', 900, 0)")


@crumbs.span("refund one parcel")
def refund(order_id):
    cents, parcels = db.execute("SELECT cents, parcels FROM orders WHERE id = ?", (order_id,)).fetchone()
    return cents // parcels


def answer(order_id):
    with crumbs.bundle("refund", agent="support-bot", session="chat-17") as run:
        print("recording", run.id)
        ask = crumbs.log("message", "user", {"text": f"A parcel of {order_id} is lost."})
        call = crumbs.log("tool.call", "refund", {"arguments": {"order_id": order_id}}, parent=ask)
        crumbs.log("tool.result", "refund", {"output": refund(order_id)}, parent=call, status="ok")


for order in ("ORD-8841", "ORD-8842"):
    try:
        answer(order)
    except ZeroDivisionError:
        logging.exception("could not refund %s", order)

print("stored" if crumbs.flush() else "not stored")
