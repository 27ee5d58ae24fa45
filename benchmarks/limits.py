"""Goes past each limit in docs/limits.md, under a cap on memory and CPU time, and prints what that took.

    python -m benchmarks.limits [WORD]

With WORD, only the trials whose name has it. It needs Linux, and exits with 1 if a trial does not end as documented.
"""

import gzip
import http.client
import json
import os
import resource
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import zstandard

MB = 2**20
MEMORY_CAP, SECONDS_CAP = 1024 * MB, 60
CRUMBS = str(Path(sys.executable).with_name("crumbs"))
HAR = b'{"log": {"entries": ['
REQUEST = b'{"request": {"method": "GET", "url": "http://shop.test/"}, "response": {"status": 200, "content": %b}}]}}'
SPAN = b'{"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "%b", "spanId": "%b", ' % (b"a" * 32, b"b" * 16)

Outcome = tuple[str, resource.struct_rusage]
Trial = Callable[[], Outcome]


def start(*command: str) -> subprocess.Popen[bytes]:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        resource.setrlimit(resource.RLIMIT_CPU, (SECONDS_CAP, SECONDS_CAP))

    environment = os.environ | {"CRUMBS_DIR": "store", "OPENBLAS_NUM_THREADS": "1"}
    with open("printed", "wb") as printed:
        return subprocess.Popen(command, stdout=printed, stderr=printed, preexec_fn=cap, env=environment)


def finish(process: subprocess.Popen[bytes]) -> Outcome:
    """What it printed last, and what it stored."""
    _, process.returncode, usage = os.wait4(process.pid, 0)
    told = Path("printed").read_bytes()[-2000:]
    told += b"".join(path.read_bytes() for path in Path("store/bundles").rglob("*.jsonl"))
    return told.decode("utf-8", "replace"), usage


def command(*arguments: str) -> Trial:
    return lambda: finish(start(CRUMBS, *arguments))


def pieces(opening: bytes, unit: bytes, megabytes: int, ending: bytes = b"") -> Iterable[bytes]:
    return (opening, *[unit * (MB // len(unit))] * megabytes, ending)


def importing(content: Callable[[], Iterable[bytes]], opener: Callable[..., Any] = open) -> Trial:
    def trial() -> Outcome:
        with opener("file", "wb") as file:
            for piece in content():
                file.write(piece)
        return command("import", "file")()

    return trial


def sparse(opening: bytes, size: int) -> Trial:
    def trial() -> Outcome:
        Path("file").write_bytes(opening + b" " * 2**17)
        os.truncate("file", size)
        return command("import", "file")()

    return trial


def zipping(member: str) -> Trial:
    def trial() -> Outcome:
        with zipfile.ZipFile("file", "w", zipfile.ZIP_DEFLATED) as archive, archive.open(member, "w") as file:
            for piece in pieces(b"", b" ", 300):
                file.write(piece)
        return command("import", "file")()

    return trial


def posting(path: str, body: Callable[[], bytes], **headers: str) -> Trial:
    def trial() -> Outcome:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        server = start(CRUMBS, "serve", "--port", str(port))
        try:
            while not Path("printed").read_bytes():
                time.sleep(0.1)
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=SECONDS_CAP)
            given = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
            connection.request("POST", path, body(), given | {k.replace("_", "-"): v for k, v in headers.items()})
            reply = connection.getresponse()
            answer = f"{reply.status} {reply.read().decode()}"
        finally:
            server.terminate()
        told, usage = finish(server)
        return answer + told, usage

    return trial


def recording(source: str) -> Trial:
    return command("run", "--", sys.executable, "-c", f"import crumbs_recorder as crumbs\n{source}")


def nested_span(depth: int) -> bytes:
    value = b'{"arrayValue": {"values": [' * depth + b"{}" + b"]}}" * depth
    return SPAN + b'"attributes": [{"key": "a", "value": %b}]}]}]}]}' % value


TRIALS: dict[str, tuple[Trial, str]] = {
    "import: a document of 1 GB": (sparse(HAR + b"\n", 1024 * MB), "larger than 256 MB"),
    "import: a JSON line of 1 GB": (sparse(SPAN, 1024 * MB), "larger than 256 MB"),
    "import: a log of 20 GB": (sparse(b"ERROR\n", 20 * 1024 * MB), "more than 16 GB"),
    "import: 1 GB in a gzip file of 1 MB": (importing(lambda: pieces(b"ERROR", b" ", 1024), gzip.open), "500 times"),
    "import: 4 GB in a small zstd file": (importing(lambda: pieces(b"ERROR", b" ", 4096), zstandard.open), "500 times"),
    "import: 100 million lines": (importing(lambda: pieces(b"ERROR", b"\n", 100), gzip.open), "50,000,000 lines"),
    "import: 60 million JSON values": (importing(lambda: pieces(HAR, b"{},", 180), gzip.open), "20,000,000 values"),
    "import: 40 million XML tags": (importing(lambda: pieces(b"<testsuite>", b"<a/>", 160), gzip.open), "tags"),
    "import: JSON a million levels deep": (importing(lambda: pieces(HAR, b"[", 1)), "nested too deeply"),
    "import: XML 50,000 levels deep": (
        importing(lambda: (b"<testsuite>" * 50_000, b"</testsuite>" * 50_000)),
        "nested too deeply",
    ),
    "import: a log line of 200 MB": (importing(lambda: pieces(b"ERROR ", b"a ", 200)), "were cut"),
    "import: a HAR body of 100 MB": (
        importing(lambda: pieces(HAR + REQUEST.partition(b"%b")[0] + b'{"text": "', b"a ", 100, b'"}}}]}}')),
        "104857600 bytes",
    ),
    "import: a Playwright trace of 300 MB": (zipping("test.trace"), "more than 256 MB"),
    "import: 300 MB in a small zip file": (zipping("app.log"), "500 times"),
    "import: an export of 300 MB": (zipping("manifest.json"), "more than 256 MB"),
    "serve: a body of 1 GB": (posting("/v1/traces", bytes, content_length=str(1024 * MB)), "413"),
    "serve: 256 MB in a small gzip body": (
        posting("/v1/traces", lambda: gzip.compress(b" " * MB) * 256, content_encoding="gzip"),
        "413",
    ),
    "serve: 20 million JSON values": (posting("/v1/traces", lambda: b"[" + b"{}," * 20 * MB), "413"),
    "serve: JSON a million levels deep": (posting("/v1/traces", lambda: b"[" * MB), "400"),
    "serve: an attribute 100 levels deep": (posting("/v1/traces", lambda: nested_span(100)), "<nested too deeply>"),
    "serve: 2 MB from a page": (posting("/v1/browser", bytes, content_length=str(2 * MB)), "413"),
    "serve: 501 events from a page": (posting("/v1/browser", json.dumps({"events": [{}] * 501}).encode), "400"),
    "serve: an MCP request of 1 GB": (posting("/mcp", bytes, content_length=str(1024 * MB)), "413"),
    "record: a text of 200 MB": (recording("crumbs.log('state', 'a', {'a': 'a ' * 10**8})"), "200000000"),
    "record: a list of 10 million": (recording("crumbs.log('state', 'a', {'a': [0] * 10**7})"), "<cut: 10000000 items"),
    "record: an attachment of 24 MB": (
        recording("crumbs.attach('a', ['語' * 1000] * 8000)"),
        "the attachment is larger than 16 MB",
    ),
    "record: a value 100,000 levels deep": (
        recording("a = []\nfor _ in range(10**5): a = [a]\ncrumbs.log('state', 'a', {'a': a})"),
        "<cut: 1 items>",
    ),
    "record: 1 GB of events at once": (
        recording("for n in range(1000): crumbs.log('state', 'a', {'a': f'{n} ' * 250_000})"),
        "the queue was full",
    ),
    "record: 5 million lines of output": (recording("print('a\\n' * 5 * 10**6)"), '"gap"'),
    "ask: a million tokens": (command("list", "--max-tokens", "1000000"), "15000"),
    "ask: a query of 100,000 characters": (command("search", "a " * 50_000), "may have 50000"),
    "ask: a note of 100,000 characters": (command("note", "latest", "a " * 50_000), "64000"),
}


def passes(name: str) -> bool:
    trial, expected = TRIALS[name]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        told, usage = trial()
    print(f"| {name} | {usage.ru_utime + usage.ru_stime:.1f} | {usage.ru_maxrss // 1024} |", flush=True)
    if not (passed := expected in told and "Traceback" not in told):
        print(f"Expected {expected!r}, and got: {told[:600]}", flush=True)
    return passed


def main() -> None:
    print("| Trial | CPU seconds | Peak MB |\n|---|---|---|", flush=True)
    # A child's peak memory starts from its parent's, so each trial gets a fresh parent.
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        results = list(pool.map(passes, [name for name in TRIALS if all(word in name for word in sys.argv[1:])]))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
