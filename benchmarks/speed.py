"""Speed and memory at scale, each figure beside its reference in one run.

    python -m benchmarks.speed [import] [growth] [server] [start] [memory]

Times are CPU time with all child processes, and redaction is on. A running server's time is read from /proc, which
needs Linux. `server` and `memory` write about 3 GB each to the temporary folder.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.service_spans import write_service_spans
from benchmarks.spans import RARE_WORD, write_spans

CRUMBS = str(Path(sys.executable).with_name("crumbs"))
REFERENCE = """
import json, sys
with open(sys.argv[1]) as source, open(sys.argv[2], "w") as target:
    for line in source:
        for resource in json.loads(line)["resourceSpans"]:
            for span in resource["scopeSpans"][0]["spans"]:
                target.write(json.dumps(span) + "\\n")
"""
EMPTY_SERVER = "from mcp.server import MCPServer; MCPServer('empty').run()"

Row = tuple[str, str]
"""The work and its figure."""


def run(*command: object) -> tuple[float, int]:
    """A command's CPU seconds and peak megabytes."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def to_first_summary(file: Path) -> float:
    store = file.with_suffix(".store")
    seconds = run(CRUMBS, "import", file, "--dir", store)[0] + run(CRUMBS, "summary", "--dir", store)[0]
    shutil.rmtree(store)
    return seconds


def importing(folder: Path) -> Iterator[Row]:
    for kind, write in (("in 50,000 traces", write_spans), ("of eight services", write_service_spans)):
        file = write(folder / "spans.jsonl", 100_000)
        command = (sys.executable, "-c", REFERENCE, file, folder / "copy")
        before = [run(*command)[0] for _ in range(2)]
        ours = to_first_summary(file)
        reference = statistics.median([*before, *(run(*command)[0] for _ in range(2))])
        work = f"100,000 spans {kind}, from the file to the first summary"
        yield work, f"{ours / reference:.1f} times stdlib `json` ({ours:.1f} s, {reference:.2f} s)"


def growth(folder: Path) -> Iterator[Row]:
    for work, one_trace in (("ten times the spans", False), ("a bundle ten times as long", True)):
        small, large = (
            to_first_summary(write_spans(folder / "spans.jsonl", count, one_trace=one_trace))
            for count in (10_000, 100_000)
        )
        yield f"{work}, 100,000 against 10,000", f"{large / small:.1f} times ({large:.1f} s, {small:.1f} s)"


class Server:
    """An MCP server on a pipe, which has answered `initialize`."""

    def __init__(self, *command: object) -> None:
        self.process = subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        client = {"name": "benchmark", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)

    def send(self, **message: Any) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method: str, **params: Any) -> None:
        self.send(id=1, method=method, params=params)
        reply = json.loads(self.process.stdout.readline())
        assert "result" in reply and not reply["result"].get("isError"), reply

    def seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def stop(self) -> float:
        """The CPU seconds that it had used."""
        used = self.seconds()
        self.process.communicate()
        return used


def server(folder: Path) -> Iterator[Row]:
    servers = []
    for count in (100_000, 1_000_000):
        run(CRUMBS, "import", write_spans(folder / "spans.jsonl", count), "--dir", folder / str(count))
        servers.append(Server(CRUMBS, "mcp", "--dir", folder / str(count)))
        servers[-1].send(method="notifications/initialized")
    for tool, arguments in (("get_summary", {}), ("list_bundles", {}), ("search_events", {"query": RARE_WORD})):
        used = [0.0, 0.0]
        for calls in (1, *[20] * 10):  # the first call builds the index
            for place, one in enumerate(servers):
                before = one.seconds()
                for _ in range(calls):
                    one.ask("tools/call", name=tool, arguments=arguments)
                if calls > 1:
                    used[place] += (one.seconds() - before) / 200
        figure = f"{used[1] / used[0]:.2f} times ({used[1] * 1000:.1f} ms, {used[0] * 1000:.1f} ms)"
        yield f"`{tool}` on a running server, 1,000,000 events against 100,000", figure
    for one in servers:
        one.stop()


def start(folder: Path) -> Iterator[Row]:
    commands = [(CRUMBS, "mcp", "--dir", folder), (sys.executable, "-c", EMPTY_SERVER)]
    rounds = [[Server(*command).stop() for command in commands] for _ in range(15)]
    ours, empty = (statistics.median(seconds) for seconds in zip(*rounds, strict=True))
    figure = f"{ours / empty:.2f} times an empty server ({ours:.2f} s, {empty:.2f} s)"
    yield "start to the reply to `initialize`", figure


def memory(folder: Path) -> Iterator[Row]:
    write_spans(folder / "spans", 2_000_000)
    with (folder / "log").open("w", encoding="utf-8") as log:
        line = "2026-03-02 10:15:04 INFO shop.orders priced order {} for the cart of session {:x} in {} ms\n"
        log.writelines(line.format(number, number * 7919**2, number % 97) for number in range(10_000_000))
    for name, work in (("spans", "spans in 1,000,000 traces"), ("log", "a log of 10,000,000 lines")):
        megabytes = run(CRUMBS, "import", folder / name, "--dir", folder / "store")[1]
        shutil.rmtree(folder / "store")
        yield f"importing {(folder / name).stat().st_size / 1e9:.1f} GB: {work}", f"{megabytes} MB at the peak"


PARTS = {"import": importing, "growth": growth, "server": server, "start": start, "memory": memory}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    names = parser.parse_args().parts or PARTS
    if unknown := set(names) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    print("| Work | Measured |\n|---|---|")
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            for row in PARTS[name](Path(folder)):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
