import httpx
from fastapi import APIRouter, HTTPException
from pydantic import BaseModel

from . import money, settings
from .store import one, transaction

router = APIRouter(prefix="/members")
partner = httpx.Client(base_url=settings.PARTNER_URL, timeout=20)


class Amount(BaseModel):
    pence: int


class Generation(BaseModel):
    kwh: float
    pence_per_kwh: int


def balance_of(member_id):
    member = one("SELECT id, balance_pence FROM members WHERE id = ?", member_id, missing="unknown member")
    return member["balance_pence"]


def post_entry(member_id, reason, pence):
    with transaction() as db:
        db.execute("INSERT INTO ledger (member_id, reason, pence) VALUES (?, ?, ?)", (member_id, reason, pence))
        db.execute("UPDATE members SET balance_pence = balance_pence + ? WHERE id = ?", (pence, member_id))


@router.post("", status_code=201)
def join(opening: Amount):
    with transaction() as db:
        return {"id": db.execute("INSERT INTO members (balance_pence) VALUES (?)", (opening.pence,)).lastrowid}


@router.post("/{member_id}/credits", status_code=201)
def credit(member_id: int, generation: Generation):
    pence = money.earnings(generation.kwh, generation.pence_per_kwh)
    post_entry(member_id, "generation", pence)
    return {"credited_pence": pence}


@router.post("/{member_id}/payouts", status_code=201)
def pay_out(member_id: int, amount: Amount):
    left = balance_of(member_id) - amount.pence
    if left < 0:
        raise HTTPException(409, "the balance is too low")
    partner.post("/transfers", json={"member": member_id, "pence": amount.pence}).raise_for_status()
    with transaction() as db:
        db.execute("UPDATE members SET balance_pence = ? WHERE id = ?", (left, member_id))
    return {"balance_pence": left}


@router.post("/{member_id}/donations", status_code=201)
def donate(member_id: int, amount: Amount):
    for _ in range(4):
        post_entry(member_id, "donation", -amount.pence)
        if partner.post("/hardship-fund", json={"pence": amount.pence}).is_success:
            return {"balance_pence": balance_of(member_id)}
    raise HTTPException(502, "the fund is unavailable")
