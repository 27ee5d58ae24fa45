from datetime import date
from typing import Annotated

from fastapi import Depends, HTTPException
from sqlalchemy import JSON, ForeignKey, create_engine, event
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, sessionmaker

engine = create_engine("sqlite:///agency.db")
new_session = sessionmaker(engine, expire_on_commit=False)


@event.listens_for(engine, "connect")
def configure(connection, _record):
    connection.execute("PRAGMA journal_mode = WAL")


def session():
    with new_session() as db:
        yield db


Db = Annotated[Session, Depends(session)]


def get_or_404(db, model, row_id):
    row = db.get(model, row_id)
    if row is None:
        raise HTTPException(404, f"no such {model.__name__.lower()}")
    return row


class Base(DeclarativeBase):
    id: Mapped[int] = mapped_column(primary_key=True)


class Client(Base):
    __tablename__ = "clients"
    code: Mapped[str] = mapped_column(unique=True)
    standing: Mapped[str] = mapped_column(default="active")
    billing: Mapped[dict] = mapped_column(JSON)


class Project(Base):
    __tablename__ = "projects"
    title: Mapped[str]
    labels: Mapped[list] = mapped_column(JSON, default=list)


class RateAgreement(Base):
    __tablename__ = "rate_agreements"
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    rate_cents: Mapped[int]
    signed_year: Mapped[int]


class Entry(Base):
    __tablename__ = "entries"
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    day: Mapped[date]
    minutes: Mapped[int]
    approved: Mapped[bool] = mapped_column(default=False)


class Expense(Base):
    __tablename__ = "expenses"
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    category: Mapped[str]
    cents: Mapped[int]


class Invoice(Base):
    __tablename__ = "invoices"
    number: Mapped[str] = mapped_column(unique=True)
    total_cents: Mapped[int]
    paid_cents: Mapped[int] = mapped_column(default=0)
