"""A shop with OpenTelemetry of its own. `/checkout` asks `/tax`, and fails. The spans go to a file, and to a URL."""

import http.client
import itertools
import json
import logging
import os
import socket
import sqlite3
import sys
import threading

import httpx
import requests
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.instrumentation.httpx import HTTPXClientInstrumentor
from opentelemetry.instrumentation.requests import RequestsInstrumentor
from opentelemetry.instrumentation.sqlite3 import SQLite3Instrumentor
from opentelemetry.sdk.trace import IdGenerator, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter


class CountingIds(IdGenerator):
    traces, spans = itertools.count(0xA << 124), itertools.count(0xB << 60)

    def generate_trace_id(self):
        return next(self.traces)

    def generate_span_id(self):
        return next(self.spans)


provider, kept, seen = TracerProvider(id_generator=CountingIds()), InMemorySpanExporter(), []
provider.add_span_processor(SimpleSpanProcessor(kept))
if "COLLECTOR" in os.environ:
    provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter(os.environ["COLLECTOR"])))
trace.set_tracer_provider(provider)
SQLite3Instrumentor().instrument()
if "PLAIN_CLIENTS" not in os.environ:
    RequestsInstrumentor().instrument()
    HTTPXClientInstrumentor().instrument()
listener = socket.create_server(("127.0.0.1", 0))
port = listener.getsockname()[1]


def checkout(client):
    trace.get_current_span().set_attribute("order.id", 1042)
    sqlite3.connect(":memory:").cursor().execute("SELECT 'kettle'").fetchall()
    with trace.get_tracer("shop").start_as_current_span("price"):
        return 5 * client.get(f"http://127.0.0.1:{port}/tax").json()["rate"]


def tax(headers):
    seen.append({name.lower(): value for name, value in headers.items() if "trace" in name.lower()})
    return {"rate": None}


def serve_wsgi(app):
    from werkzeug.serving import make_server

    server = make_server("127.0.0.1", port, app, threaded=True, fd=listener.fileno())
    server.daemon_threads = False
    return server.serve_forever, server.shutdown


def on_flask():
    import flask
    from opentelemetry.instrumentation.flask import FlaskInstrumentor

    app = flask.Flask("shop")
    app.before_request(lambda: logging.getLogger("shop").warning("before the span"))
    FlaskInstrumentor().instrument_app(app)
    app.add_url_rule("/checkout", "checkout", lambda: checkout(requests))
    app.add_url_rule("/tax", "tax", lambda: tax(flask.request.headers))
    return serve_wsgi(app)


def on_django():
    from django.conf import settings
    from django.core.wsgi import get_wsgi_application
    from django.http import JsonResponse
    from django.urls import path
    from opentelemetry.instrumentation.django import DjangoInstrumentor

    urlpatterns.append(path("checkout", lambda request: checkout(requests)))
    urlpatterns.append(path("tax", lambda request: JsonResponse(tax(request.headers))))
    settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"])
    DjangoInstrumentor().instrument()
    return serve_wsgi(get_wsgi_application())


def on_fastapi():
    import fastapi
    import uvicorn
    from opentelemetry.instrumentation.fastapi import FastAPIInstrumentor

    def answer(request: fastapi.Request):
        return tax(request.headers)

    app = fastapi.FastAPI()
    app.get("/checkout")(lambda: checkout(httpx))
    app.get("/tax")(answer)
    FastAPIInstrumentor.instrument_app(app)
    server = uvicorn.Server(uvicorn.Config(app))
    return lambda: server.run([listener]), lambda: setattr(server, "should_exit", True)


urlpatterns = []
serve, stop = globals()[f"on_{sys.argv[1]}"]()
thread = threading.Thread(target=serve)
thread.start()
connection = http.client.HTTPConnection("127.0.0.1", port)
connection.request("GET", "/checkout", headers={"Connection": "close"})
assert connection.getresponse().status == 500
connection.close()
stop()
thread.join()
with open("spans.pb", "wb") as file:
    file.write(encode_spans(kept.get_finished_spans()).SerializeToString())
with open("observed.json", "w", encoding="utf-8") as file:
    traces = sorted(f"{span.name} {span.context.trace_id:x}" for span in kept.get_finished_spans())
    json.dump({"headers": seen, "spans": traces}, file)
