"""The third factor of a product loses its parentheses in the SQL, so the total is wrong."""

from flask import Flask, request
from sqlalchemy import Column, Integer, MetaData, Table, create_engine, select

metadata = MetaData()
lines = Table(
    "lines", metadata, *(Column(name, Integer) for name in ("id", "price", "deposit", "quantity", "days", "extra_days"))
)
engine = create_engine("sqlite:///rentals.db")
metadata.create_all(engine)
with engine.begin() as setup:
    setup.execute(lines.insert().values([(1, 10, 4, 2, 3, 1), (2, 7, 1, 5, 2, 0)]))

app = Flask(__name__)


def amount(basis):
    line = lines.c
    if basis == "day":
        return line.price * line.quantity
    if basis == "booked":
        return line.price * line.quantity * line.days
    if basis == "first_day":
        return (line.price + line.deposit) * line.quantity
    return line.price * line.quantity * (line.days + line.extra_days)


@app.get("/lines/<int:number>/total")
def total(number):
    with engine.connect() as connection:
        return {"total": connection.scalar(select(amount(request.args["basis"])).where(lines.c.id == number))}


REQUESTS = [
    {"path": "/lines/1/total?basis=day", "expect": '"total":20}'},
    {"path": "/lines/2/total?basis=day", "expect": '"total":35}'},
    {"path": "/lines/1/total?basis=booked", "expect": '"total":60}'},
    {"path": "/lines/2/total?basis=booked", "expect": '"total":70}'},
    {"path": "/lines/1/total?basis=first_day", "expect": '"total":28}'},
    {"path": "/lines/1/total?basis=extended", "expect": '"total":80}'},
]
