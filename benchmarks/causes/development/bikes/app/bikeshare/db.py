import sqlite3

from flask import abort, g, request

PATH = "bikeshare.db"


def connection():
    if "db" not in g:
        g.db = sqlite3.connect(PATH)
        g.db.row_factory = sqlite3.Row
    return g.db


def close(_error):
    if "db" in g:
        g.pop("db").close()


def one(sql, *params):
    return connection().execute(sql, params).fetchone()


def one_or_404(sql, *params):
    return one(sql, *params) or abort(404, "not found")


def many(sql, *params):
    return connection().execute(sql, params).fetchall()


def write(sql, *params):
    with connection() as db:
        return db.execute(sql, params).lastrowid


def payload(*required):
    body = request.get_json()
    if missing := [name for name in required if name not in body]:
        abort(400, f"missing: {', '.join(missing)}")
    return body
