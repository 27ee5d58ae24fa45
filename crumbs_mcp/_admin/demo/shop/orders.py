from sqlite3 import Connection
from typing import Any

from .pricing import TAX_RATES, price_order


def create_order(db: Connection, form: dict[str, Any]) -> dict[str, Any]:
    created = db.execute(
        "INSERT INTO orders(email, sku, quantity, region, tax_rate) VALUES(?, ?, ?, ?, ?)",
        (form["email"], form["sku"], form["quantity"], form["region"], TAX_RATES[form["region"]]),
    )
    return {"order_id": created.lastrowid}


def change_address(db: Connection, form: dict[str, Any]) -> dict[str, Any]:
    db.execute(
        "UPDATE orders SET region = ?, tax_rate = ? WHERE id = ?",
        (form["region"], TAX_RATES.get(form["region"]), form["order_id"]),
    )
    return {"saved": True}


def check_out(db: Connection, form: dict[str, Any]) -> dict[str, Any]:
    order = db.execute("SELECT * FROM orders WHERE id = ?", (form["order_id"],)).fetchone()
    product = db.execute("SELECT * FROM products WHERE sku = ?", (order["sku"],)).fetchone()
    total = price_order(order, product)
    db.execute("UPDATE orders SET total_cents = ? WHERE id = ?", (total, order["id"]))
    return {"total_cents": total}
