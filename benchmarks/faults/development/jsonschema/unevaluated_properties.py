"""`unevaluatedProperties` rejects a property that `additionalProperties` has accepted."""

from jsonschema import Draft202012Validator
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

LABELLED = {"properties": {"title": {"type": "string"}, "stock": {}}, "additionalProperties": {"type": "string"}}
PRODUCT = Draft202012Validator({"allOf": [LABELLED], "required": ["title"], "unevaluatedProperties": False})


async def check(request):
    return JSONResponse({"valid": PRODUCT.is_valid(await request.json())})


app = Starlette(routes=[Route("/check", check, methods=["POST"])])

REQUESTS = [
    {"method": "POST", "path": "/check", "body": '{"title": "Mug"}', "expect": '"valid":true'},
    {"method": "POST", "path": "/check", "body": '{"title": "Mug", "stock": 3}', "expect": '"valid":true'},
    {"method": "POST", "path": "/check", "body": '{"stock": 3}', "expect": '"valid":false'},
    {"method": "POST", "path": "/check", "body": '{"title": 7}', "expect": '"valid":false'},
    {"method": "POST", "path": "/check", "body": '{"title": "Mug", "colour": 7}', "expect": '"valid":false'},
    {"method": "POST", "path": "/check", "body": '{"title": "Mug", "colour": "red"}', "expect": '"valid":true'},
]
