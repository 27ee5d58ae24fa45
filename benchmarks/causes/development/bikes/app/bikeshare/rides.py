from flask import Blueprint

from . import db, units
from .riders import find_rider

api = Blueprint("rides", __name__)

CAR_GRAMS_PER_KM = 170
INSERT_RIDE = "INSERT INTO rides (rider_id, bike_id, minutes, metres, fare_cents) VALUES (?, ?, ?, ?, ?)"


def setting(name):
    return float(db.one("SELECT name, value FROM settings WHERE name = ?", name)["value"])


@api.post("/rides")
def finish_ride():
    body = db.payload("rider_id", "bike_id", "minutes", "metres")
    rider = find_rider(body["rider_id"])
    plan = db.one_or_404("SELECT * FROM plans WHERE code = ?", rider["plan_code"])
    fare = round(setting("unlock_cents") + plan["minute_cents"] * body["minutes"] * setting("fare_multiplier"))
    ride_id = db.write(INSERT_RIDE, rider["id"], body["bike_id"], body["minutes"], body["metres"], fare)
    return {"id": ride_id, "fare_cents": fare}, 201


@api.post("/riders/<int:rider_id>/history")
def import_history(rider_id):
    find_rider(rider_id)
    rows = [(rider_id, r["bike_id"], r["minutes"], r["metres"], r["fare_cents"]) for r in db.payload("rides")["rides"]]
    with db.connection() as connection:
        connection.executemany(INSERT_RIDE, rows)
    return {"imported": len(rows)}, 201


@api.get("/rides/<int:ride_id>/impact")
def impact(ride_id):
    ride = db.one_or_404("SELECT * FROM rides WHERE id = ?", ride_id)
    return {"co2_saved_grams": round(units.kilometres(ride["metres"]) * CAR_GRAMS_PER_KM)}
