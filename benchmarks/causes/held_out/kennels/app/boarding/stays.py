from flask import Blueprint, abort, request
from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from .models import Deposit, Dog, Stay, extras, find, session, supplies
from .pens import load_pen
from .support import config

routes = Blueprint("stays", __name__)


@routes.post("/stays")
def book():
    body = request.json
    dog, pen = find(Dog, body["dog_id"]), load_pen(body["pen"])
    if not 1 <= body["nights"] <= config["stays"]["max_nights"]:
        abort(422, "this stay cannot be booked online")
    grooming_cents = config["stays"]["grooming_cents"] if body.get("groom") else 0
    total = pen["nightly_cents"] * body["nights"] + grooming_cents
    stay = Stay(dog_id=dog.id, pen_code=pen["code"], arrives=body["arrives"], nights=body["nights"], total_cents=total)
    session.add(stay)
    session.commit()
    return {"id": stay.id, "total_cents": total, "grooming_cents": grooming_cents}, 201


@routes.delete("/stays/<int:stay_id>")
def cancel(stay_id):
    session.delete(find(Stay, stay_id))
    session.commit()
    return "", 204


@routes.post("/stays/<int:stay_id>/extras")
def order_extra(stay_id):
    stay, sku, quantity = find(Stay, stay_id), request.json["sku"], request.json["quantity"]
    try:
        session.execute(extras.insert().values(stay_id=stay.id, sku=sku, quantity=quantity))
        session.execute(supplies.update().where(supplies.c.sku == sku).values(on_hand=supplies.c.on_hand - quantity))
        session.commit()
    except IntegrityError:  # already ordered
        session.rollback()
    return {"ordered": sku, "quantity": quantity}, 201


@routes.get("/stays/<int:stay_id>/extras")
def list_extras(stay_id):
    return [dict(row) for row in session.execute(select(extras).where(extras.c.stay_id == stay_id)).mappings()]


@routes.post("/stays/<int:stay_id>/deposit")
def take_deposit(stay_id):
    session.add(Deposit(stay_id=find(Stay, stay_id).id, slip=request.json["slip"], cents=request.json["cents"]))
    session.commit()
    return {"received": request.json["cents"]}, 201


@routes.get("/stays/<int:stay_id>/bill")
def bill(stay_id):
    stay = find(Stay, stay_id)
    deposit = session.scalars(select(Deposit).filter_by(stay_id=stay.id)).one_or_none()
    return {"total_cents": stay.total_cents, "due_cents": stay.total_cents - (deposit.cents if deposit else 0)}
