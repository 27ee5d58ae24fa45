from flask import Blueprint

from . import db, partners

api = Blueprint("stations", __name__)

GALE_KPH = 50


@api.post("/stations")
def create_station():
    body = db.payload("label", "zone", "docks")
    sql = "INSERT INTO stations (label, zone, docks) VALUES (?, ?, ?)"
    return {"id": db.write(sql, body["label"], body["zone"], body["docks"])}, 201


@api.put("/stations/<int:station_id>")
def update_station(station_id):
    body = db.payload("label")
    db.one_or_404("SELECT id FROM stations WHERE id = ?", station_id)
    sql = "UPDATE stations SET label = ?, zone = ?, docks = ? WHERE id = ?"
    db.write(sql, body["label"], body.get("zone"), body.get("docks"), station_id)
    return {"id": station_id}


@api.get("/stations/<int:station_id>/availability")
def availability(station_id):
    station = db.one_or_404("SELECT * FROM stations WHERE id = ?", station_id)
    parked = db.one("SELECT count(*) AS parked FROM bikes WHERE station_id = ?", station_id)["parked"]
    return {"label": station["label"], "bikes": parked, "free": station["docks"] - parked}


@api.get("/stations/<int:station_id>/conditions")
def conditions(station_id):
    station = db.one_or_404("SELECT * FROM stations WHERE id = ?", station_id)
    weather = partners.forecast(station["zone"])
    return {"celsius": weather["celsius"], "safe": weather["wind_kph"] < GALE_KPH}
