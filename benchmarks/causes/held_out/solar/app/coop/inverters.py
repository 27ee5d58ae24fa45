import csv
from datetime import date

from fastapi import APIRouter, Request
from pydantic import BaseModel

from .store import one, transaction

router = APIRouter()


class Inverter(BaseModel):
    serial: str
    model: str


class Reading(BaseModel):
    day: date
    kwh: float


class Limit(BaseModel):
    limit_watts: int
    revision: int


class Fleet(BaseModel):
    serials: list[str]


class Purge(BaseModel):
    model: str
    silent_since: date


def load_inverter(serial):
    return one("SELECT * FROM inverters WHERE serial = ?", serial, missing="unknown inverter")


@router.post("/inverters", status_code=201)
def add_inverter(inverter: Inverter):
    with transaction() as db:
        db.execute("INSERT INTO inverters (serial, model) VALUES (?, ?)", (inverter.serial, inverter.model))
    return inverter


@router.get("/inverters/{serial}")
def show_inverter(serial: str):
    return load_inverter(serial)


@router.delete("/inverters/{serial}", status_code=204)
def remove_inverter(serial: str):
    load_inverter(serial)
    with transaction() as db:
        db.execute("DELETE FROM inverters WHERE serial = ?", (serial,))


@router.put("/inverters/{serial}/limit")
def set_limit(serial: str, limit: Limit):
    with transaction() as db:
        db.execute(
            "UPDATE inverters SET limit_watts = ?, revision = revision + 1 WHERE serial = ? AND revision = ?",
            (limit.limit_watts, serial, limit.revision),
        )
    return {"applied": True, "limit_watts": limit.limit_watts}


@router.post("/inverters/{serial}/readings", status_code=201)
def add_reading(serial: str, reading: Reading):
    load_inverter(serial)
    day = reading.day.isoformat()
    with transaction() as db:
        db.execute("INSERT INTO readings (serial, day, kwh) VALUES (?, ?, ?)", (serial, day, reading.kwh))
        db.execute("UPDATE inverters SET last_seen = ? WHERE serial = ?", (day, serial))
    return reading


@router.post("/inverters/{serial}/uploads", status_code=201)
async def upload(serial: str, request: Request):
    lines = csv.DictReader((await request.body()).decode("utf-8-sig").splitlines(), delimiter=";")
    rows = [(serial, line["day"], line["kwh"]) for line in lines]
    with transaction() as db:
        db.executemany("INSERT INTO readings (serial, day, kwh) VALUES (?, ?, ?)", rows)
    return {"stored": len(rows)}


@router.get("/inverters/{serial}/yield")
def total_yield(serial: str):
    with transaction() as db:
        rows = db.execute("SELECT day, kwh FROM readings WHERE serial = ?", (serial,)).fetchall()
    return {"days": len(rows), "total_kwh": round(sum(row["kwh"] for row in rows), 1)}


@router.post("/fleet/status")
def fleet_status(fleet: Fleet):
    wanted = " OR ".join(["serial = ?"] * len(fleet.serials)) or "0"
    with transaction() as db:
        return [dict(row) for row in db.execute(f"SELECT serial, model FROM inverters WHERE {wanted}", fleet.serials)]


@router.post("/maintenance/purge")
def purge(old: Purge):
    with transaction() as db:
        done = db.execute("DELETE FROM inverters WHERE model = ? AND last_seen < ?", (old.model, str(old.silent_since)))
    return {"purged": done.rowcount}
