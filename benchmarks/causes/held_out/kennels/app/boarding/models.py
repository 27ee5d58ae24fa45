from flask import abort
from sqlalchemy import JSON, CheckConstraint, Column, ForeignKey, Integer, String, Table, create_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship, scoped_session, sessionmaker

engine = create_engine("sqlite:///boarding.db")
session = scoped_session(sessionmaker(engine, expire_on_commit=False))


class Base(DeclarativeBase):
    pass


class Dog(Base):
    __tablename__ = "dogs"
    id: Mapped[int] = mapped_column(primary_key=True)
    breed: Mapped[str]
    weight_kg: Mapped[float]
    notes: Mapped[str | None]
    care: Mapped[dict] = mapped_column(JSON)


class Clinic(Base):
    __tablename__ = "clinics"
    id: Mapped[int] = mapped_column(primary_key=True)
    licence: Mapped[str]
    vaccinations: Mapped[list["Vaccination"]] = relationship(cascade="all, delete-orphan")


class Vaccination(Base):
    __tablename__ = "vaccinations"
    id: Mapped[int] = mapped_column(primary_key=True)
    dog_id: Mapped[int] = mapped_column(ForeignKey("dogs.id"))
    clinic_id: Mapped[int] = mapped_column(ForeignKey("clinics.id"))
    vaccine: Mapped[str]


class Stay(Base):
    __tablename__ = "stays"
    id: Mapped[int] = mapped_column(primary_key=True)
    dog_id: Mapped[int] = mapped_column(ForeignKey("dogs.id"))
    pen_code: Mapped[str]
    arrives: Mapped[str]
    nights: Mapped[int]
    total_cents: Mapped[int]
    dog: Mapped[Dog] = relationship()


class Deposit(Base):
    __tablename__ = "deposits"
    id: Mapped[int] = mapped_column(primary_key=True)
    stay_id: Mapped[int] = mapped_column(ForeignKey("stays.id"))
    slip: Mapped[str]
    cents: Mapped[int]


pens = Table(
    "pens",
    Base.metadata,
    Column("code", String, primary_key=True),
    Column("wing", String, nullable=False),
    Column("nightly_cents", Integer, nullable=False),
)
supplies = Table(
    "supplies",
    Base.metadata,
    Column("sku", String, primary_key=True),
    Column("on_hand", Integer, CheckConstraint("on_hand >= 0"), nullable=False),
)
extras = Table(
    "extras",
    Base.metadata,
    Column("stay_id", ForeignKey("stays.id"), primary_key=True),
    Column("sku", ForeignKey("supplies.sku"), primary_key=True),
    Column("quantity", Integer, nullable=False),
)


def find(model, identity):
    return session.get(model, identity) or abort(404, f"no such {model.__name__.lower()}")
