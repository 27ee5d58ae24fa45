"""Prints its port, and serves three requests."""

import json
from wsgiref.simple_server import make_server

import limits


def application(environ, start_response):
    body = json.dumps({"remaining": limits.remaining()}).encode()
    start_response("200 OK", [("Content-Type", "application/json")])
    return [body]


with make_server("127.0.0.1", 0, application) as server:
    print(server.server_port, flush=True)
    for _ in range(3):
        server.handle_request()
