import sqlite3
from contextlib import closing

SCHEMA = """
CREATE TABLE products(sku TEXT PRIMARY KEY, cents INTEGER NOT NULL);
CREATE TABLE orders(
    id INTEGER PRIMARY KEY, email TEXT, sku TEXT, quantity INTEGER, region TEXT, tax_rate REAL, total_cents INTEGER
);
INSERT INTO products VALUES('MUG', 1200), ('TEA', 650), ('POT', 3400);
"""


def connect() -> sqlite3.Connection:
    connection = sqlite3.connect("shop.db")
    connection.row_factory = sqlite3.Row
    return connection


def create() -> None:
    with closing(connect()) as connection:
        connection.executescript(SCHEMA)
