import json
from contextlib import closing
from wsgiref.types import StartResponse, WSGIEnvironment

from . import database, orders

ROUTES = {"/orders": orders.create_order, "/address": orders.change_address, "/checkout": orders.check_out}


def application(environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
    form = json.loads(environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"])))
    with closing(database.connect()) as db, db:
        reply = ROUTES[environ["PATH_INFO"]](db, form)
    start_response("200 OK", [("Content-Type", "application/json")])
    return [json.dumps(reply).encode()]
