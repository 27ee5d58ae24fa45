from datetime import date, timedelta
from decimal import Decimal

from fastapi import APIRouter
from pydantic import BaseModel, Field
from sqlalchemy import and_, or_, select, update

from . import periods
from .models import Db, Entry, Expense, Project, get_or_404

router = APIRouter()


class ProjectDay(BaseModel):
    project_id: int
    day: date


class NewEntry(ProjectDay):
    minutes: int = Field(gt=0, le=1440)


class Approval(BaseModel):
    days: list[ProjectDay] = Field(min_length=1)


class NewExpense(BaseModel):
    project_id: int
    category: str
    amount: str


@router.post("/entries", status_code=201)
def log_time(body: NewEntry, db: Db):
    get_or_404(db, Project, body.project_id)
    entry = Entry(**body.model_dump())
    db.add(entry)
    db.commit()
    return {"id": entry.id}


@router.post("/entries/approve")
def approve(body: Approval, db: Db):
    chosen = or_(*(and_(Entry.project_id == item.project_id, Entry.day == item.day) for item in body.days))
    result = db.execute(update(Entry).where(chosen).values(approved=True))
    db.commit()
    return {"approved": result.rowcount}


@router.get("/projects/{project_id}/week")
def week(project_id: int, day: date, db: Db):
    get_or_404(db, Project, project_id)
    start = periods.week_start(day)
    end = start + timedelta(days=6)
    entries = db.scalars(select(Entry).where(Entry.project_id == project_id, Entry.day.between(start, end)))
    return {"from": start, "to": end, "minutes": sum(entry.minutes for entry in entries)}


@router.post("/expenses", status_code=201)
def claim_expense(body: NewExpense, db: Db):
    get_or_404(db, Project, body.project_id)
    expense = Expense(project_id=body.project_id, category=body.category, cents=int(Decimal(body.amount) * 100))
    db.add(expense)
    db.commit()
    return {"id": expense.id, "cents": expense.cents}
