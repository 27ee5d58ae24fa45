from flask import Blueprint

from . import db

api = Blueprint("plans", __name__)

_plans = {}


@api.post("/plans")
def create_plan():
    body = db.payload("code", "monthly_cents", "minute_cents")
    db.write("INSERT INTO plans VALUES (?, ?, ?)", body["code"], body["monthly_cents"], body["minute_cents"])
    return {"code": body["code"]}, 201


@api.get("/plans/<code>")
def show_plan(code):
    if code not in _plans:
        _plans[code] = dict(db.one_or_404("SELECT * FROM plans WHERE code = ?", code))
    return _plans[code]


@api.patch("/plans/<code>")
def reprice_plan(code):
    body = db.payload("monthly_cents")
    db.one_or_404("SELECT code FROM plans WHERE code = ?", code)
    db.write("UPDATE plans SET monthly_cents = ? WHERE code = ?", body["monthly_cents"], code)
    return {"code": code}


@api.delete("/plans/<code>")
def retire_plan(code):
    db.write("DELETE FROM plans WHERE code = ?", code)
    _plans.pop(code, None)
    return "", 204


@api.put("/settings/<name>")
def change_setting(name):
    db.one_or_404("SELECT name FROM settings WHERE name = ?", name)
    db.write("UPDATE settings SET value = ? WHERE name = ?", db.payload("value")["value"], name)
    return {"name": name}
