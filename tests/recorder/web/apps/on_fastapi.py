from fastapi import APIRouter, FastAPI, HTTPException
from fastapi.responses import Response, StreamingResponse
from pricing import SoldOut, price, rows

app = FastAPI(exception_handlers={SoldOut: lambda request, error: Response("sold out", 409)})
shop = APIRouter()


@app.middleware("http")
async def passing(request, call_next):
    return await call_next(request)


@shop.get("/items/{number}")
def item(number: int):
    return {"cents": price(number)}


@app.post("/orders")
async def order(body: dict):
    return {"sku": body["sku"]}


@app.get("/sold-out")
async def sold_out():
    raise SoldOut


@app.get("/missing")
async def missing():
    raise HTTPException(404)


@app.get("/export")
def export(fail: bool = False):
    return StreamingResponse(rows(fail))


app.include_router(shop, prefix="/shop")
