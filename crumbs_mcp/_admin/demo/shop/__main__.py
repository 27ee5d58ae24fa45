"""Serves on a free loopback port, which it prints, until its input is closed."""

import sys
import threading
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, make_server

import crumbs_recorder as crumbs

from . import database, web


class QuietHandler(WSGIRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


database.create()
crumbs.init(service="shop")
with make_server("127.0.0.1", 0, web.application, handler_class=QuietHandler) as server:
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()
    server.shutdown()
sys.exit(0 if crumbs.flush(60) else 1)
