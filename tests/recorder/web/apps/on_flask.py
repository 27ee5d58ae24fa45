from flask import Blueprint, Flask, abort, request
from pricing import SoldOut, price, rows

app = Flask(__name__)
shop = Blueprint("shop", __name__)
app.register_error_handler(SoldOut, lambda error: ("sold out", 409))


@shop.get("/items/<int:number>")
def item(number):
    return {"cents": price(number)}


@app.post("/orders")
def order():
    return {"sku": request.json["sku"]}


@app.get("/sold-out")
def sold_out():
    raise SoldOut


@app.get("/missing")
def missing():
    abort(404)


@app.get("/export")
def export():
    return rows("fail" in request.args)


app.register_blueprint(shop, url_prefix="/shop")
