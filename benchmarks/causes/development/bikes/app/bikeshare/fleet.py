from flask import Blueprint

from . import db

api = Blueprint("fleet", __name__)

FULL_RANGE_KM = 60


def find_bike(serial):
    return db.one_or_404("SELECT * FROM bikes WHERE serial = ?", serial)


@api.post("/bikes/<serial>/reserve")
def reserve(serial):
    bike = find_bike(serial)
    if bike["status"] != "docked":
        return {"error": "not available"}, 409
    db.write("UPDATE bikes SET status = 'reserved' WHERE id = ?", bike["id"])
    return {"serial": serial, "status": "reserved"}


@api.post("/bikes/<serial>/recall")
def recall(serial):
    db.write("UPDATE bikes SET status = 'workshop' WHERE serial = ? AND status = 'docked'", serial)
    return {"serial": serial, "status": "workshop"}


@api.get("/bikes/<serial>")
def show_bike(serial):
    return dict(find_bike(serial))


@api.post("/bikes/<serial>/telemetry")
def telemetry(serial):
    body = db.payload("battery")
    db.write("UPDATE bikes SET battery = ? WHERE id = ?", body["battery"], find_bike(serial)["id"])
    return "", 204


@api.get("/bikes/<serial>/range")
def remaining_range(serial):
    range_km = round(FULL_RANGE_KM * find_bike(serial)["battery"] / 100, 2)
    return {"serial": serial, "range_km": range_km, "rentable": range_km >= 5}


def parse_parts(text):
    for entry in text.split(","):
        part, quantity = entry.split(":")
        yield part.strip(), int(quantity)


@api.post("/bikes/<serial>/repairs")
def log_repair(serial):
    bike = find_bike(serial)
    parts = list(parse_parts(db.payload("parts")["parts"]))
    for part, quantity in parts:
        db.write("INSERT INTO repairs (bike_id, part, quantity) VALUES (?, ?, ?)", bike["id"], part, quantity)
    return {"logged": len(parts)}, 201
