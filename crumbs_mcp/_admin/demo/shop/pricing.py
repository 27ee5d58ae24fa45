from sqlite3 import Row

TAX_RATES = {"NY": 0.08, "CA": 0.0725, "TX": 0.0625}


def price_order(order: Row, product: Row) -> int:
    subtotal: int = product["cents"] * order["quantity"]
    tax: float = subtotal * order["tax_rate"]
    return subtotal + round(tax)
