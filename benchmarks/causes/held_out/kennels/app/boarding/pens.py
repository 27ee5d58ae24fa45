from flask import Blueprint, abort, request
from sqlalchemy import select

from .codes import canonical
from .models import Stay, pens, session, supplies
from .support import ExpiringCache, config

routes = Blueprint("pens", __name__)
listings = ExpiringCache(config["cache"]["seconds"])


def load_pen(code):
    row = session.execute(select(pens).where(pens.c.code == canonical(code))).mappings().first()
    return dict(row or abort(404, "no such pen"))


@routes.post("/pens")
def add_pen():
    pen = request.json | {"code": canonical(request.json["code"])}
    if session.scalar(select(pens.c.code).where(pens.c.code == pen["code"])):
        abort(409, "that code is taken")
    session.execute(pens.insert().values(pen))
    session.commit()
    return pen, 201


@routes.get("/pens/<code>")
def show_pen(code):
    return listings.fetch(canonical(code), lambda: load_pen(code))


@routes.put("/pens/<code>/price")
def set_price(code):
    code = load_pen(code)["code"]
    session.execute(pens.update().where(pens.c.code == code).values(nightly_cents=request.json["nightly_cents"]))
    session.commit()
    listings.evict(code)
    return {"saved": True}


@routes.get("/pens/<code>/calendar")
def calendar(code):
    stays = session.scalars(select(Stay).filter_by(pen_code=load_pen(code)["code"]))
    return {"booked": [{"arrives": stay.arrives, "nights": stay.nights} for stay in stays]}


@routes.post("/wings/<wing>/surcharge")
def surcharge(wing):
    raised = pens.c.nightly_cents + request.json["cents"]
    result = session.execute(pens.update().where(pens.c.wing == wing).values(nightly_cents=raised))
    session.commit()
    return {"pens": result.rowcount}


@routes.get("/wings/<wing>/kitchen")
def kitchen(wing):
    stays = session.scalars(select(Stay).join(pens, pens.c.code == Stay.pen_code).where(pens.c.wing == wing)).all()
    return {"total_grams": sum(stay.dog.care["feeding"]["grams"] * stay.nights for stay in stays)}


@routes.post("/supplies")
def add_supply():
    session.execute(supplies.insert().values(request.json))
    session.commit()
    return request.json, 201
