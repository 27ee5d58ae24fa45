"""The default of an input argument does not get its fields' Python names, so the filter is not applied."""

import sqlite3

from flask import Flask, request
from graphql import build_schema, graphql_sync

app = Flask(__name__)
database = sqlite3.connect("shop.db", isolation_level=None)
database.row_factory = lambda cursor, row: {column[0]: row[n] for n, column in enumerate(cursor.description)}
database.execute("CREATE TABLE product (id INTEGER PRIMARY KEY, name TEXT, stock INTEGER)")
database.execute("INSERT INTO product (name, stock) VALUES ('Mug', 12), ('Jug', 0), ('Bowl', 3)")
schema = build_schema("""
    type Product { id: ID!, name: String!, stock: Int! }
    input Filter { minStock: Int }
    type Query { product(id: ID!): Product, products(where: Filter = {minStock: 1}): [Product!]! }
    type Mutation { restock(id: ID!, amount: Int = 10): Product }
""")
schema.type_map["Filter"].fields["minStock"].out_name = "min_stock"


def product(info, id):
    return database.execute("SELECT * FROM product WHERE id = ?", [id]).fetchone()


def products(info, where):
    return database.execute("SELECT * FROM product WHERE stock >= ?", [where.get("min_stock", 0)]).fetchall()


def restock(info, id, amount):
    database.execute("UPDATE product SET stock = stock + ? WHERE id = ?", [amount, id])
    return product(info, id)


@app.post("/graphql")
def answer():
    root = {"product": product, "products": products, "restock": restock}
    return graphql_sync(schema, request.get_data(as_text=True), root).formatted


QUERY = {"method": "POST", "path": "/graphql"}
REQUESTS = [
    {**QUERY, "body": "{ product(id: 1) { name stock } }", "expect": "Mug"},
    {**QUERY, "body": "{ products(where: {minStock: 5}) { id name } }", "expect": r'"Mug"}\]'},
    {**QUERY, "body": "mutation { restock(id: 3) { stock } }", "expect": '"stock":13'},
    {**QUERY, "body": "{ a: product(id: 2) { ...N } } fragment N on Product { name }", "expect": "Jug"},
    {**QUERY, "body": "{ product(id: 1) { price } }", "expect": "Cannot query"},
    {**QUERY, "body": "query Shelf { products { name } }", "expect": '"Mug"},{"name":"Bowl"'},
]
