"""The CPU that recording adds to a FastAPI request: bare, with Crumbs, with sentry-sdk tracing, with OpenTelemetry.

    python -m benchmarks.overhead
    python -m benchmarks.overhead --django

Each tool has a process of its own, and they take turns. The application is called as a server calls it, without a
socket. The time is the whole process's CPU, with background threads, up to the end of a flush. Sentry and
OpenTelemetry serialise what they would send, and then drop it. Crumbs redacts and stores everything; that is the
helper's time, which is read from /proc and so needs Linux.
"""

import argparse
import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUTES = {"no query": ("/items/{}", 1), "ten queries": ("/orders/{}", 5)}
"""Each with the number by which its requests are divided, so that all rounds take about as long."""
DJANGO_ROUTES = {
    "Django, no query": ("/items/{}", 2),
    "Django, ten queries": ("/orders/{}", 10),
    "Django's admin, a list of 20 users": ("/admin/auth/user/", 100),
}
HEADERS = {
    "host": "localhost:8000",
    "user-agent": "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/140.0 Safari/537.36",
    "accept": "application/json",
    "accept-encoding": "gzip, deflate",
    "connection": "keep-alive",
}


def bare():
    return lambda: None


def crumbs():
    import crumbs_recorder

    crumbs_recorder.init("shop")
    return lambda: crumbs_recorder.flush(300) or sys.exit("Crumbs lost events, so its figure would be too good.")


def sentry():
    import sentry_sdk

    class Serialise(sentry_sdk.Transport):
        def capture_envelope(self, envelope):
            envelope.serialize()

    sentry_sdk.init("http://key@localhost/1", traces_sample_rate=1.0, transport=Serialise)
    return sentry_sdk.flush


def opentelemetry():
    """FastAPI traces itself once there is a provider."""
    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult

    class Serialise(SpanExporter):
        def export(self, spans):
            encode_spans(spans).SerializeToString()
            return SpanExportResult.SUCCESS

    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(Serialise(), max_queue_size=10**6))
    trace.set_tracer_provider(provider)
    return provider.force_flush


TOOLS = {tool.__name__: tool for tool in (bare, crumbs, sentry, opentelemetry)}


def application(tool):
    """Its queries go through SQLAlchemy, which all three tools record."""
    from fastapi import FastAPI
    from sqlalchemy import StaticPool, create_engine, text

    engine = create_engine("sqlite://", poolclass=StaticPool)
    if tool == "opentelemetry":
        from opentelemetry.instrumentation.sqlalchemy import SQLAlchemyInstrumentor

        SQLAlchemyInstrumentor().instrument(engine=engine, skip_dep_check=True)
    with engine.begin() as connection:
        connection.execute(text("CREATE TABLE lines (id INTEGER PRIMARY KEY, sku TEXT, cents INTEGER)"))
        connection.execute(text("INSERT INTO lines VALUES (:n, 'sku-' || :n, :n * 7)"), [{"n": n} for n in range(100)])
    select = text("SELECT id, sku, cents FROM lines WHERE id = :id")
    app = FastAPI()

    @app.get("/items/{number}")
    async def item(number: int):
        return {"id": number, "name": "kettle", "cents": 2999}

    @app.get("/orders/{number}")
    async def order(number: int):
        with engine.connect() as connection:
            lines = [connection.execute(select, {"id": (number + n) % 100}).one() for n in range(10)]
        return {"id": number, "cents": sum(line.cents for line in lines)}

    return app


async def request(app, path):
    async def receive():
        return {"type": "http.request", "body": b"", "more_body": False}

    async def send(message):
        assert message.get("status", 200) == 200

    scope = {"type": "http", "asgi": {"version": "3.0"}, "http_version": "1.1", "method": "GET", "scheme": "http"}
    scope |= {"path": path, "raw_path": path.encode(), "root_path": "", "query_string": b""}
    scope |= {"server": ("127.0.0.1", 8000), "client": ("127.0.0.1", 50000)}
    await app(scope | {"headers": [(name.encode(), value.encode()) for name, value in HEADERS.items()]}, receive, send)


async def serve(tool, django):
    """For each line of `path count pause`, serve that many requests.

    Print the CPU seconds that they took, and the median and the 99th percentile of one's wall time.
    """
    flush = TOOLS[tool]()
    if django:
        from benchmarks import overhead_django

        app = overhead_django.Client(HEADERS)
    else:
        app = application(tool)
    for line in sys.stdin:
        path, count, pause = line.split()
        began, times = time.process_time(), []
        for number in range(int(count)):
            started = time.perf_counter()
            if django:
                app.get(path.format(number))
            else:
                await asyncio.create_task(request(app, path.format(number)))
            times.append(time.perf_counter() - started)
            if float(pause):
                await asyncio.sleep(float(pause))
        flush()
        seconds = time.process_time() - began
        times.sort()
        print(seconds, times[len(times) // 2], times[len(times) * 99 // 100], flush=True)


def helper_pid(folder):
    return int((folder / "helper.pid").read_text())


def helper_seconds(folder):
    """The helper's own CPU time, and that of the pruning processes that it has started and that have ended."""
    fields = Path(f"/proc/{helper_pid(folder)}/stat").read_text().rpartition(")")[2].split()
    own, own_system, children, children_system = (int(ticks) / os.sysconf("SC_CLK_TCK") for ticks in fields[11:15])
    return own + own_system, children + children_system


def noting_launcher(folder):
    """A stand-in for Python that notes the id of the helper."""
    launcher = folder / "python"
    launcher.write_text(f'#!/bin/sh\necho $$ > "{folder}/helper.pid"\nexec "{sys.executable}" "$@"\n')
    launcher.chmod(0o700)
    return launcher


def start(tool, folder, *options):
    environment = os.environ | {"CRUMBS_DIR": str(folder / ".crumbs"), "CRUMBS_PYTHON": str(noting_launcher(folder))}
    command = [sys.executable, "-m", "benchmarks.overhead", "--serve", tool, *options]
    return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def turn(server, path, count, pause):
    print(path, count, pause, file=server.stdin, flush=True)
    return [float(word) for word in server.stdout.readline().split()]


def measure(servers, folder, path, count, pause, rounds):
    """Median microseconds a request for each tool and for the helper, after a round to warm up."""
    times = {name: [] for name in (*servers, "helper")}
    helper = None
    for _ in range(rounds + 1):
        for tool, server in servers.items():
            times[tool].append(turn(server, path, count, pause)[0])
        before, helper = helper, sum(helper_seconds(folder))
        times["helper"].append(helper - (before or 0))
    return {name: statistics.median(seconds[1:]) / count * 1e6 for name, seconds in times.items()}


def compare(folder, requests, pause, rounds, django):
    print(f"Python {sys.version.split()[0]}; microseconds of CPU a request\n")
    print("| Route | Bare | Crumbs adds | Its helper | Sentry adds | OpenTelemetry adds | With the helper / Sentry |")
    print("|---" * 7 + "|")
    tools = [tool for tool in TOOLS if not (django and tool == "opentelemetry")]
    servers = {tool: start(tool, folder, *["--django"] * django) for tool in tools}
    for route, (path, weight) in (DJANGO_ROUTES if django else ROUTES).items():
        us = measure(servers, folder, path, max(1, requests // weight), pause, rounds)
        added = {tool: us[tool] - us["bare"] for tool in tools}
        cells = [us["bare"], added["crumbs"], us["helper"], added["sentry"], added.get("opentelemetry")]
        shown = " | ".join("" if cell is None else f"{cell:,.0f}" for cell in cells)
        print(f"| {route} | {shown} | {(added['crumbs'] + us['helper']) / added['sentry']:.2f} |", flush=True)
    for server in servers.values():
        server.communicate()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--requests", type=int, default=2000, help="in each round; fewer for the routes with queries")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--pause", type=float, default=0, help="seconds between requests, for a server that is idle")
    parser.add_argument("--django", action="store_true", help="serve a Django site with its admin instead")
    parser.add_argument("--serve", choices=TOOLS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        asyncio.run(serve(options.serve, options.django))
        return
    with tempfile.TemporaryDirectory() as folder:
        compare(Path(folder), options.requests, options.pause, options.rounds, options.django)


if __name__ == "__main__":
    main()
