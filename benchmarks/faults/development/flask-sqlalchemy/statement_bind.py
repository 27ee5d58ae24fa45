"""A statement on a plain table goes to the default database, and not to the table's own."""

import pytest
from flask import Flask
from flask_sqlalchemy import SQLAlchemy

db = SQLAlchemy()
tags = db.Table("tags", db.Column("name", db.String))
visits = db.Table("visits", db.Column("page", db.String), bind_key="statistics")


class Click(db.Model):
    __bind_key__ = "statistics"
    id = db.Column(db.Integer, primary_key=True)


@pytest.fixture(autouse=True)
def databases():
    app = Flask(__name__)
    app.config.update(SQLALCHEMY_DATABASE_URI="sqlite://", SQLALCHEMY_BINDS={"statistics": "sqlite://"})
    db.init_app(app)
    with app.app_context():
        db.create_all()
        yield


def test_add_a_model():
    db.session.add(Click())
    assert Click.query.count() == 1


def test_insert_a_model():
    assert db.session.execute(db.insert(Click).values(id=7)).rowcount == 1


def test_insert_in_the_default_database():
    assert db.session.execute(tags.insert().values(name="new")).rowcount == 1


def test_delete_in_the_default_database():
    assert db.session.execute(tags.delete()).rowcount == 0


def test_engine_of_a_table():
    assert db.session.get_bind(clause=visits) is db.engines["statistics"]


def test_insert_in_another_database():
    assert db.session.execute(visits.insert().values(page="/")).rowcount == 1
