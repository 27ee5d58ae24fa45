from flask import Blueprint, request

from . import db, partners

api = Blueprint("riders", __name__)


def find_rider(rider_id):
    return db.one_or_404("SELECT * FROM riders WHERE id = ?", rider_id)


@api.post("/riders")
def sign_up():
    body = db.payload("plan")
    db.one_or_404("SELECT code FROM plans WHERE code = ?", body["plan"])
    sql = "INSERT INTO riders (plan_code, credit_cents) VALUES (?, ?)"
    return {"id": db.write(sql, body["plan"], body.get("credit_cents", 0))}, 201


@api.get("/riders/<int:rider_id>/quote")
def quote(rider_id):
    rider = find_rider(rider_id)
    plan = db.one("SELECT * FROM plans WHERE code = ?", rider["plan_code"])
    return {"quote_cents": plan["minute_cents"] * request.args.get("minutes", 15, type=int)}


@api.post("/riders/<int:rider_id>/topups")
def top_up(rider_id):
    amount = db.payload("amount_cents")["amount_cents"]
    rider = find_rider(rider_id)
    partners.charge(rider_id, amount)
    credit = rider["credit_cents"] + amount
    db.write("UPDATE riders SET credit_cents = ? WHERE id = ?", credit, rider_id)
    return {"credit_cents": credit}


@api.post("/riders/<int:rider_id>/fines")
def fine(rider_id):
    amount = db.payload("amount_cents", "reason")["amount_cents"]
    db.write("UPDATE riders SET credit_cents = credit_cents - ? WHERE id = ?", amount, rider_id)
    return {"credit_cents": find_rider(rider_id)["credit_cents"]}


@api.post("/webhooks/refunds")
def refund():
    event = db.payload("rider_id", "reference", "amount_cents")
    with db.connection() as connection:
        connection.execute(
            "INSERT INTO refunds (rider_id, reference, amount_cents) VALUES (:rider_id, :reference, :amount_cents)",
            event,
        )
        connection.execute("UPDATE riders SET credit_cents = credit_cents + :amount_cents WHERE id = :rider_id", event)
    return {"credit_cents": find_rider(event["rider_id"])["credit_cents"]}


@api.get("/riders/<int:rider_id>/statement")
def statement(rider_id):
    find_rider(rider_id)
    lines = []
    for ride in db.many("SELECT * FROM rides WHERE rider_id = ? ORDER BY id", rider_id):
        bike = db.one("SELECT serial FROM bikes WHERE id = ?", ride["bike_id"])
        lines.append({"bike": bike["serial"], "minutes": ride["minutes"], "fare_cents": ride["fare_cents"]})
    return {"lines": lines, "total_cents": sum(line["fare_cents"] for line in lines)}
