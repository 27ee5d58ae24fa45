"""A suite with a database, whose tests provoke errors. Those named `wrong` fail."""

import logging
import sqlite3
import unittest

import pytest
from flask import Flask

app = Flask("depot")


@app.get("/broken")
def broken():
    raise KeyError("on purpose")


def fill(db):
    db.execute("CREATE TABLE bins (id INTEGER PRIMARY KEY, label TEXT UNIQUE)")
    for n in range(1, 201):
        db.execute("INSERT INTO bins VALUES (?, ?)", (n, f"bin {n}"))


def empty(db):
    db.execute("DELETE FROM bins WHERE id = 999")
    db.rollback()


@pytest.fixture
def db():
    db = sqlite3.connect(":memory:")
    fill(db)
    yield db
    empty(db)


def test_provokes(db):
    assert app.test_client().get("/broken").status_code == 500
    with pytest.raises(sqlite3.IntegrityError):
        db.execute("INSERT INTO bins VALUES (300, 'bin 1')")
    logging.getLogger("depot").error("a bin is full")


def test_wrong_with_fixture(db):
    assert db.execute("SELECT label FROM bins WHERE id = 7").fetchone() == ("bin 8",)


class Bins(unittest.TestCase):
    def setUp(self):
        self.db = sqlite3.connect(":memory:")
        fill(self.db)

    def tearDown(self):
        empty(self.db)

    def test_wrong_with_set_up(self):
        assert self.db.execute("SELECT label FROM bins WHERE id = 7").fetchone() == ("bin 8",)
