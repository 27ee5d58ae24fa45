"""A field that a base schema declares is dropped if it is named like a foreign key."""

import sqlalchemy as sa
from marshmallow import Schema, fields
from marshmallow_sqlalchemy import SQLAlchemyAutoSchema
from sqlalchemy.orm import declarative_base, relationship

Base = declarative_base()


class Owner(Base):
    __tablename__ = "owner"
    id = sa.Column(sa.Integer, primary_key=True)
    name = sa.Column(sa.String(10))


class Boat(Base):
    __tablename__ = "boat"
    id = sa.Column(sa.Integer, primary_key=True)
    owner_id = sa.Column(sa.ForeignKey("owner.id"))
    owner = relationship(Owner)


class Owned(Schema):
    owner_id = fields.Integer()


def schema(*bases, **options):
    return type("Generated", (*bases, SQLAlchemyAutoSchema), {"Meta": type("Meta", (), options)})()


def test_dump():
    assert schema(model=Owner).dump(Owner(id=1, name="Ines")) == {"id": 1, "name": "Ines"}


def test_long_name():
    assert "name" in schema(model=Owner, transient=True).validate({"name": "Maximiliane Berg"})


def test_without_keys():
    assert schema(model=Boat).dump(Boat(id=4, owner_id=1)) == {"id": 4}


def test_with_keys():
    assert schema(model=Boat, include_fk=True).dump(Boat(id=4, owner_id=1)) == {"id": 4, "owner_id": 1}


def test_relationship():
    assert schema(model=Boat, include_relationships=True).dump(Boat(id=4, owner=Owner(id=2)))["owner"] == 2


def test_shared_base():
    assert schema(Owned, model=Boat).dump(Boat(id=5, owner_id=3)) == {"id": 5, "owner_id": 3}
