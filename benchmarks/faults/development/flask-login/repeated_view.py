"""A view's AttributeError is swallowed and the view runs again, so its row is stored twice."""

import sqlite3

from flask import Flask, request
from flask_login import LoginManager, UserMixin, login_required

app = Flask(__name__)
app.secret_key = "only-for-the-benchmark"
logins = LoginManager(app)
database = sqlite3.connect("shop.db", isolation_level=None)
database.execute("CREATE TABLE orders (item TEXT)")


class Member(UserMixin):
    id = 1


@logins.request_loader
def member_of(request):
    return Member() if "X-Member" in request.headers else None


@app.get("/orders")
@login_required
def orders():
    return {"orders": [item for (item,) in database.execute("SELECT item FROM orders")]}


@app.post("/orders")
@login_required
def order():
    database.execute("INSERT INTO orders VALUES (?)", [request.args["item"]])
    return {"size": request.args.get("size").upper()}, 201


@app.errorhandler(AttributeError)
def incomplete(error):
    return {"orders": database.execute("SELECT count(*) FROM orders").fetchone()[0]}, 202


MEMBER = {"headers": {"X-Member": "ines"}}
REQUESTS = [
    {"path": "/orders", "expect": "^401"},
    {**MEMBER, "path": "/orders", "expect": r"\[\]"},
    {**MEMBER, "method": "POST", "path": "/orders?item=shirt&size=m", "expect": "^201"},
    {**MEMBER, "method": "POST", "path": "/orders?item=coat&size=xl", "expect": "^201"},
    {**MEMBER, "path": "/orders", "expect": "shirt.*coat"},
    {**MEMBER, "method": "POST", "path": "/orders?item=scarf", "expect": '"orders":3'},
]
