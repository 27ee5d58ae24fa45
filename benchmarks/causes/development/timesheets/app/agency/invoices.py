from fastapi import APIRouter, HTTPException
from pydantic import BaseModel
from sqlalchemy.exc import SQLAlchemyError

from . import partners
from .models import Db, Invoice, get_or_404

router = APIRouter(prefix="/invoices")

ATTEMPTS = 3


class NewInvoice(BaseModel):
    number: str
    total_cents: int


def save(db, row):
    try:
        db.add(row)
        db.commit()
    except SQLAlchemyError:
        db.rollback()


@router.post("", status_code=201)
def issue(body: NewInvoice, db: Db):
    invoice = Invoice(**body.model_dump())
    save(db, invoice)
    return {"id": invoice.id, "number": body.number, "state": "issued"}


@router.post("/{invoice_id}/collect")
def collect(invoice_id: int, db: Db):
    invoice = get_or_404(db, Invoice, invoice_id)
    outstanding = invoice.total_cents - invoice.paid_cents
    for _ in range(ATTEMPTS):
        invoice.paid_cents += outstanding
        db.flush()
        if partners.debit(invoice.number, outstanding):
            db.commit()
            return {"number": invoice.number, "paid_cents": invoice.paid_cents}
    raise HTTPException(502, "the bank is unavailable")


@router.get("/{invoice_id}/converted")
def converted(invoice_id: int, currency: str, db: Db):
    invoice = get_or_404(db, Invoice, invoice_id)
    return {"currency": currency, "total_cents": round(invoice.total_cents * partners.exchange_rate(currency))}


@router.get("/{invoice_id}/tax")
def tax(invoice_id: int, db: Db):
    invoice = get_or_404(db, Invoice, invoice_id)
    return {"number": invoice.number, "tax_cents": round(invoice.total_cents * partners.tax_percent() / 100)}
