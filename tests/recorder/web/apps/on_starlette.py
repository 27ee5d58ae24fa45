from pricing import SoldOut, price, rows
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Mount, Route


def item(request):
    return JSONResponse({"cents": price(request.path_params["number"])})


async def order(request):
    return JSONResponse({"sku": (await request.json())["sku"]})


async def sold_out(request):
    raise SoldOut


async def missing(request):
    raise HTTPException(404)


app = Starlette(
    routes=[
        Mount("/shop", routes=[Route("/items/{number:int}", item)]),
        Route("/orders", order, methods=["POST"]),
        Route("/sold-out", sold_out),
        Route("/missing", missing),
        Route("/export", lambda request: StreamingResponse(rows("fail" in request.query_params))),
    ],
    exception_handlers={
        SoldOut: lambda request, error: Response("sold out", 409),
        Exception: lambda request, error: Response("sorry", 500),
    },
)
