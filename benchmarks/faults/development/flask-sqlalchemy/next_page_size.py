"""The next page forgets `max_per_page`, and falls back to at most 100 items."""

from flask import Flask
from flask_sqlalchemy import SQLAlchemy

app = Flask(__name__)
app.config["SQLALCHEMY_DATABASE_URI"] = "sqlite:///shop.db"
db = SQLAlchemy(app)


class Order(db.Model):
    id = db.Column(db.Integer, primary_key=True)


with app.app_context():
    db.create_all()
    db.session.add_all(Order() for _ in range(400))
    db.session.commit()


@app.get("/orders")
def orders():
    page = db.paginate(db.select(Order).order_by(Order.id), max_per_page=200)
    return {"last": page.items[-1].id, "next_starts_at": page.next().items[0].id}


REQUESTS = [
    {"path": "/orders", "expect": '"next_starts_at":21}'},
    {"path": "/orders?page=2", "expect": '"next_starts_at":41}'},
    {"path": "/orders?per_page=50", "expect": '"next_starts_at":51}'},
    {"path": "/orders?page=3&per_page=10", "expect": '"next_starts_at":31}'},
    {"path": "/orders?per_page=100", "expect": '"next_starts_at":101}'},
    {"path": "/orders?per_page=150", "expect": '"next_starts_at":151}'},
]
