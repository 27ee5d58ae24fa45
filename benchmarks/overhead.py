"""The CPU that recording adds to a FastAPI request: bare, with Crumbs, with sentry-sdk tracing, with OpenTelemetry.

    python -m benchmarks.overhead
    python -m benchmarks.overhead --memory 1000000

Each tool has a process of its own, and they take turns. The application is called as a server calls it, without a
socket. The time is the whole process's CPU, with background threads, up to the end of a flush. Sentry and
OpenTelemetry serialise what they would send, and then drop it. Crumbs redacts and stores everything; that is the
helper's time, which is read from /proc and so needs Linux.
"""

import argparse
import asyncio
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUTES = {"no query": "/items/{}", "ten queries": "/orders/{}"}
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


async def serve(tool):
    """For each line of `path count pause`, serve that many requests and print the CPU seconds that they took."""
    flush = TOOLS[tool]()
    app = application(tool)
    for line in sys.stdin:
        path, count, pause = line.split()
        began = time.process_time()
        for number in range(int(count)):
            await asyncio.create_task(request(app, path.format(number)))
            if float(pause):
                await asyncio.sleep(float(pause))
        flush()
        print(time.process_time() - began, flush=True)


def helper_pid(folder):
    return int((folder / "helper.pid").read_text())


def resident_megabytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def helper_seconds(folder):
    fields = Path(f"/proc/{helper_pid(folder)}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def noting_launcher(folder):
    """A stand-in for Python that notes the id of the helper."""
    launcher = folder / "python"
    launcher.write_text(f'#!/bin/sh\necho $$ > "{folder}/helper.pid"\nexec "{sys.executable}" "$@"\n')
    launcher.chmod(0o700)
    return launcher


def start(tool, folder):
    environment = os.environ | {"CRUMBS_DIR": str(folder / "store"), "CRUMBS_PYTHON": str(noting_launcher(folder))}
    command = [sys.executable, os.path.abspath(__file__), "--serve", tool]
    return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def turn(server, path, count, pause):
    print(path, count, pause, file=server.stdin, flush=True)
    return float(server.stdout.readline())


def measure(servers, folder, path, count, pause, rounds):
    """Median microseconds a request for each tool and for the helper, after a round to warm up."""
    times = {name: [] for name in (*servers, "helper")}
    helper = None
    for _ in range(rounds + 1):
        for tool, server in servers.items():
            times[tool].append(turn(server, path, count, pause))
        before, helper = helper, helper_seconds(folder)
        times["helper"].append(helper - (before or 0))
    return {name: statistics.median(seconds[1:]) / count * 1e6 for name, seconds in times.items()}


def compare(folder, requests, pause, rounds):
    print(f"Python {sys.version.split()[0]}; microseconds of CPU a request\n")
    print(
        "| Route | Bare | Crumbs adds | Sentry adds | OpenTelemetry adds | Crumbs / Sentry | Crumbs' helper | With it |"
    )
    print("|---" * 8 + "|")
    servers = {tool: start(tool, folder) for tool in TOOLS}
    for (route, path), count in zip(ROUTES.items(), (requests, max(1, requests // 5)), strict=True):
        us = measure(servers, folder, path, count, pause, rounds)
        ours, theirs, otel = (us[tool] - us["bare"] for tool in ("crumbs", "sentry", "opentelemetry"))
        cells = [f"{us['bare']:.0f}", f"{ours:.0f}", f"{theirs:.0f}", f"{otel:.0f}", f"{ours / theirs:.2f}"]
        print(
            f"| {route} | {' | '.join(cells)} | {us['helper']:.0f} | {(ours + us['helper']) / theirs:.2f} |", flush=True
        )
    for server in servers.values():
        server.communicate()


def watch_memory(folder, requests):
    """One request in fifty has ten queries. The store is emptied after each 10,000, to spare the disk."""
    print("| Requests | Application, MB | Helper, MB |\n|---|---|---|")
    server = start("crumbs", folder)
    for served in range(10_000, requests + 1, 10_000):
        for path, count in zip(ROUTES.values(), (9800, 200), strict=True):
            turn(server, path, count, 0)
        shutil.rmtree(folder / "store")
        if served == 10_000 or served % 100_000 == 0:
            sizes = [f"{resident_megabytes(pid):.1f}" for pid in (server.pid, helper_pid(folder))]
            print(f"| {served:,} | {' | '.join(sizes)} |", flush=True)
    server.communicate()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--requests", type=int, default=2000, help="in each round; a fifth of it with ten queries")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--pause", type=float, default=0, help="seconds between requests, for a server that is idle")
    parser.add_argument("--memory", type=int, metavar="REQUESTS", help="watch Crumbs' memory instead")
    parser.add_argument("--serve", choices=TOOLS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        asyncio.run(serve(options.serve))
        return
    with tempfile.TemporaryDirectory() as folder:
        if options.memory:
            watch_memory(Path(folder), options.memory)
        else:
            compare(Path(folder), options.requests, options.pause, options.rounds)


if __name__ == "__main__":
    main()
