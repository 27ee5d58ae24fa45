import contextlib
import sqlite3

from fastapi import HTTPException

SCHEMA = """
CREATE TABLE sites (
    ref TEXT PRIMARY KEY, region TEXT NOT NULL, peak_kw REAL NOT NULL, bonus_pence INTEGER,
    stage TEXT NOT NULL DEFAULT 'surveyed'
);
CREATE TABLE inverters (
    serial TEXT PRIMARY KEY, model TEXT NOT NULL, limit_watts INTEGER NOT NULL DEFAULT 3680,
    revision INTEGER NOT NULL DEFAULT 1, last_seen TEXT NOT NULL DEFAULT ''
);
CREATE TABLE readings (id INTEGER PRIMARY KEY, serial TEXT NOT NULL, day TEXT NOT NULL, kwh REAL NOT NULL);
CREATE TABLE members (id INTEGER PRIMARY KEY, balance_pence INTEGER NOT NULL);
CREATE TABLE ledger (id INTEGER PRIMARY KEY, member_id INTEGER NOT NULL, reason TEXT NOT NULL, pence INTEGER NOT NULL);
"""


@contextlib.contextmanager
def transaction():
    with contextlib.closing(sqlite3.connect("coop.db")) as db, db:
        db.row_factory = sqlite3.Row
        yield db


def one(sql, *parameters, missing):
    with transaction() as db:
        row = db.execute(sql, parameters).fetchone()
    if row is None:
        raise HTTPException(404, missing)
    return dict(row)


if __name__ == "__main__":
    with transaction() as db:
        db.executescript(SCHEMA)
