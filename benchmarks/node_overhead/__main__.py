"""The CPU that recording adds to an Express request: bare, with Crumbs, and with @sentry/node tracing.

    python -m benchmarks.node_overhead

Each tool has a server of its own, and they take turns. Requests come over a socket that is kept alive, one at a time.
The time is the whole process's CPU up to the end of a flush. Sentry sends to a sink in this process, whose time is not
counted. Crumbs redacts and stores everything; that is the helper's time, which is read from /proc and so needs Linux.
"""

import argparse
import gzip
import http.client
import json
import os
import statistics
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.overhead import HEADERS, helper_seconds, noting_launcher
from crumbs_ingest.node.lending import node_options
from tests.support.npm import copy_project

ORDER = json.dumps({"lines": [{"sku": f"A-{n}", "quantity": n, "price": 2.5} for n in range(10)]}).encode()
REQUESTS = {"GET": ("GET", "/items/{}", None), "POST, with JSON and ten awaits": ("POST", "/orders/{}", ORDER)}


class Sink(BaseHTTPRequestHandler):
    """Stands in for Sentry's server, and counts how often the routes are named in what it gets."""

    protocol_version = "HTTP/1.1"
    named = 0

    def do_POST(self):
        body = b"" if "content-length" not in self.headers else self.rfile.read(int(self.headers["content-length"]))
        while "content-length" not in self.headers:
            size = int(self.rfile.readline(), 16)
            body += self.rfile.read(size + 2)[:-2]
            if not size:
                break
        Sink.named += (gzip.decompress(body) if "content-encoding" in self.headers else body).count(b's/:id"')
        self.send_response(200)
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, *arguments):
        pass


class Server:
    def __init__(self, folder, environment):
        self.process = subprocess.Popen(
            ["node", "server.cjs"],
            cwd=folder,
            env=os.environ | {"NODE_ENV": "production"} | environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.connection = http.client.HTTPConnection("127.0.0.1", int(self.process.stdout.readline()))

    def seconds(self):
        print(file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())

    def turn(self, method, path, body, count):
        began = self.seconds()
        headers = HEADERS | ({"content-type": "application/json"} if body else {})
        for number in range(count):
            self.connection.request(method, path.format(number), body, headers)
            with self.connection.getresponse() as reply:
                assert reply.read() and reply.status < 300
        return self.seconds() - began


def measure(servers, folder, request, count, rounds):
    """Median microseconds a request for each tool and for the helper, after two rounds to warm up."""
    times = {name: [] for name in (*servers, "helper")}
    helper, Sink.named = 0, 0
    for _ in range(rounds + 2):
        for tool, server in servers.items():
            times[tool].append(server.turn(*request, count))
        before, helper = helper, helper_seconds(folder)
        times["helper"].append(helper - before)
    assert Sink.named >= count * rounds, "Sentry did not trace the requests."
    return {name: statistics.median(seconds[2:]) / count * 1e6 for name, seconds in times.items()}


def compare(folder, count, rounds):
    sink = ThreadingHTTPServer(("127.0.0.1", 0), Sink)
    threading.Thread(target=sink.serve_forever, daemon=True).start()
    recording = {"CRUMBS_DIR": str(folder / "store"), "CRUMBS_PYTHON": str(noting_launcher(folder))}
    servers = {
        "bare": Server(folder, {}),
        "crumbs": Server(folder, recording | {"NODE_OPTIONS": node_options("")}),
        "sentry": Server(folder, {"SENTRY_SINK": f"http://key@127.0.0.1:{sink.server_port}/1"}),
    }
    print(f"Node {subprocess.getoutput('node --version')}; microseconds of CPU a request\n")
    print("| Request | Bare | Crumbs adds | Sentry adds | Crumbs / Sentry | Crumbs' helper | With it |")
    print("|---" * 7 + "|")
    for name, request in REQUESTS.items():
        us = measure(servers, folder, request, count, rounds)
        ours, theirs = us["crumbs"] - us["bare"], us["sentry"] - us["bare"]
        cells = f"{us['bare']:.0f} | {ours:.0f} | {theirs:.0f} | {ours / theirs:.2f} | {us['helper']:.0f}"
        print(f"| {name} | {cells} | {(ours + us['helper']) / theirs:.2f} |", flush=True)
    for server in servers.values():
        server.process.communicate()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--requests", type=int, default=1000, help="in each round")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(copy_project(Path(__file__).parent, Path(folder)), options.requests, options.rounds)


if __name__ == "__main__":
    main()
