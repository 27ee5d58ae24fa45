from datetime import date
from functools import lru_cache

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel
from sqlalchemy import select

from . import periods
from .models import Client, Db, get_or_404, new_session

router = APIRouter()


class NewClient(BaseModel):
    code: str
    billing: dict
    standing: str = "active"


class Reminders(BaseModel):
    first: date
    rule: str


@router.post("/clients", status_code=201)
def create_client(body: NewClient, db: Db):
    client = Client(**body.model_dump())
    db.add(client)
    db.commit()
    return {"id": client.id}


@router.patch("/clients/{client_id}/billing")
def update_billing(client_id: int, changes: dict, db: Db):
    client = get_or_404(db, Client, client_id)
    client.billing = {**client.billing, **changes}
    db.commit()
    return client.billing


@router.get("/clients/{client_id}/due-date")
def due_date(client_id: int, issued: date, db: Db):
    client = get_or_404(db, Client, client_id)
    return {"due": periods.add_terms(issued, client.billing["terms"]["net_days"])}


@router.post("/clients/{client_id}/reinstate")
def reinstate(client_id: int, db: Db):
    get_or_404(db, Client, client_id).standing = "active"
    db.commit()
    return {"id": client_id}


@router.post("/clients/{client_id}/reminders")
def plan_reminders(client_id: int, body: Reminders, db: Db):
    client = get_or_404(db, Client, client_id)
    step = periods.interval(body.rule)
    return {"client": client.code, "dates": [body.first + step * n for n in range(3)]}


@lru_cache(maxsize=512)
def account(code):
    with new_session() as db:
        client = db.scalar(select(Client).where(Client.code == code))
        if client is None:
            raise HTTPException(404, "no such client")
        return {"code": client.code, "standing": client.standing}


@router.get("/portal/{code}")
def portal(code: str):
    details = account(code)
    if details["standing"] != "active":
        raise HTTPException(403, details)
    return details
