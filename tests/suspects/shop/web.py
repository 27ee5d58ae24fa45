"""The shop's pages. Running it requests each route a few times, and then once with an input that goes wrong."""

import sqlite3

import orders
from flask import Flask, request

app = Flask("shop")
db = sqlite3.connect(":memory:")
db.execute("CREATE TABLE items(name, price)")


class TooLarge(Exception):
    pass


def order_by(column):
    return f"ORDER BY {column} LIMIT 10"


def traced(function):
    def inner(*args, **kwargs):
        return function(*args, **kwargs)

    return inner


def run_query(statement):
    return db.execute(statement).fetchall()


@traced
def fetch(clause):
    return run_query(f"SELECT name FROM items {clause}")


def apology(error):
    return f"Sorry: {type(error).__name__}"


@app.errorhandler(sqlite3.Error)
def report(error):
    return apology(error), 500


@app.get("/items")
def items():
    return fetch(order_by(request.args["sort"]))


def search_names(word):
    joiner = {"any": "OR", "all": "OR"}[word]
    return db.execute(f"SELECT name FROM items WHERE price > 1 {joiner} name > '' -- {word} of them").fetchall()


def comparison(bound):
    return "price > %(bound)s" if bound == "above" else "price <> %(bound)s"


def priced(condition):
    return db.execute(f"SELECT name FROM items WHERE {condition % {'bound': '?'}}", [5]).fetchall()


def page_link(page):
    return f"/items?page={page % 10}"


def footer(page):
    return f"<nav>{page_link(page + 1)}</nav>"


def banner():
    if "banner" not in app.config:
        app.config["banner"] = "Sale"
    return app.config["banner"]


def price_label(cents):
    if cents < 100:
        return f"{banner()}: 0.{cents}"  # a zero is missing
    return f"{cents / 100:.2f}"


def checked_size(size):
    if size >= 100:
        raise TooLarge(size)
    return size


def size_error(size):
    return f"{size} is too large"


@app.errorhandler(TooLarge)
def refuse(error):
    return size_error(error.args[0]), 400


@app.get("/search")
def search():
    return search_names(request.args["match"])


@app.get("/priced/<bound>")
def by_price(bound):
    return priced(comparison(bound))


@app.get("/pages/<int:page>")
def pages(page):
    return footer(page)


@app.get("/label/<int:cents>")
def label(cents):
    return price_label(cents)


@app.get("/sized/<int:size>")
def sized(size):
    return {"size": checked_size(size)}


@app.get("/total/<int:weight>")
def total(weight):
    return {"total": orders.total(10, weight)}


@app.get("/ping")
def ping():
    return {"open": orders.is_open(0)}


@app.get("/sum/<int:count>")
def summed(count):
    return {"sum": sum(orders.shipping(weight) for weight in range(count))}


if __name__ == "__main__":
    paths = ["/ping"] * 6
    paths += [f"/items?sort={column}" for column in ("name", "price", "name", "price", "name", "group")]
    paths += [f"/sum/{count}" for count in (1, 2, 3, 4, 5, 20_000)]
    paths += [f"/total/{weight}" for weight in (1, 2, 3, 4, 5)]
    paths += [f"/search?match={word}" for word in ("any", "any", "any", "all")]
    paths += [f"/pages/{page}" for page in (1, 2, 3, 9)]
    paths += [f"/sized/{size}" for size in (10, 20, 30, 100)]
    paths += [f"/label/{cents}" for cents in (100, 250, 999, 5, 5)]
    paths += ["/priced/above", "/priced/below"]
    for path in paths:
        app.test_client().get(path).close()
