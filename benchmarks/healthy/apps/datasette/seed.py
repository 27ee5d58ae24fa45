import sqlite_utils

database = sqlite_utils.Database("shop.db")
database["categories"].insert_all(
    [{"name": name} for name in ("Kitchen", "Light", "Table")], pk="id", columns={"id": int}
)
database["products"].insert_all(
    [
        {"id": n, "name": f"{('kettle', 'lamp', 'mug')[n % 3]} {n}", "price": n * 1.5, "category": n % 3 + 1}
        for n in range(1, 201)
    ],
    pk="id",
    foreign_keys=[("category", "categories", "id")],
)
