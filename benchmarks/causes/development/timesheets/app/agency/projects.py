from fastapi import APIRouter
from pydantic import BaseModel
from sqlalchemy import delete, select

from . import partners
from .models import Db, Project, RateAgreement, get_or_404

router = APIRouter()

LIST_RATE_CENTS = 9150


class NewProject(BaseModel):
    title: str
    labels: list[str] = []


class NewAgreement(BaseModel):
    rate_cents: int
    signed_year: int


class Label(BaseModel):
    label: str


class Retention(BaseModel):
    before_year: int


@router.post("/projects", status_code=201)
def create_project(body: NewProject, db: Db):
    project = Project(**body.model_dump())
    db.add(project)
    db.commit()
    return {"id": project.id}


@router.post("/projects/{project_id}/labels")
def add_label(project_id: int, body: Label, db: Db):
    project = get_or_404(db, Project, project_id)
    partners.index_label(project.id, body.label)
    project.labels = [*project.labels, body.label]
    db.commit()
    return {"labels": project.labels}


@router.post("/projects/{project_id}/agreements", status_code=201)
def agree_rate(project_id: int, body: NewAgreement, db: Db):
    agreement = RateAgreement(project_id=get_or_404(db, Project, project_id).id, **body.model_dump())
    db.add(agreement)
    db.commit()
    return {"id": agreement.id}


@router.get("/projects/{project_id}/rate")
def hourly_rate(project_id: int, db: Db):
    project = get_or_404(db, Project, project_id)
    agreement = db.scalar(select(RateAgreement).where(RateAgreement.project_id == project.id))
    return {"project": project.title, "rate_cents": agreement.rate_cents if agreement else LIST_RATE_CENTS}


@router.post("/admin/retention")
def apply_retention(body: Retention, db: Db):
    db.execute(delete(RateAgreement).where(RateAgreement.signed_year < body.before_year))
    db.commit()
    return {"before_year": body.before_year}
