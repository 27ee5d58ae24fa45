"""A query with a limit of 0 returns every row."""

from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route
from tortoise import Model, Tortoise, fields


class Seat(Model):
    label = fields.TextField()


@asynccontextmanager
async def lifespan(app):
    await Tortoise.init(db_url="sqlite://seats.db", modules={"models": [__name__]})
    await Tortoise.generate_schemas()
    await Seat.bulk_create([Seat(label=label) for label in "ABCD"])
    yield
    await Tortoise.close_connections()


async def offer(request):
    seats = await Seat.all().order_by("label").limit(int(request.query_params["count"]))
    return JSONResponse([seat.label for seat in seats])


app = Starlette(routes=[Route("/offer", offer)], lifespan=lifespan)

REQUESTS = [
    {"path": "/offer?count=2", "expect": r'\["A","B"\]'},
    {"path": "/offer?count=1", "expect": r'\["A"\]'},
    {"path": "/offer?count=3", "expect": r'\["A","B","C"\]'},
    {"path": "/offer?count=10", "expect": r'\["A","B","C","D"\]'},
    {"path": "/offer?count=2", "expect": r'\["A","B"\]'},
    {"path": "/offer?count=0", "expect": r"\[\]"},
]
