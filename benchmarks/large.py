"""Large logs and bundles, each figure beside its reference in one run.

    python -m benchmarks.large [--megabytes 100]

Times are the CPU time of new processes, and redaction is on. The log is generated: a shop's requests, queries and mail.
"""

import argparse
import random
import statistics
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from benchmarks.spans import RARE_WORD, write_spans
from benchmarks.speed import CRUMBS, Row, run

REFERENCE = """
import hashlib, json, sys
digest = ""
with open(sys.argv[1]) as source, open(sys.argv[2], "w") as target:
    for number, line in enumerate(source):
        body = json.dumps({"seq": number, "kind": "log", "data": {"message": line}})
        digest = hashlib.sha256((digest + body).encode()).hexdigest()
        target.write(body[:-1] + ',"hash":"' + digest + '"}\\n')
"""
_STORED_SPANS_PER_MEGABYTE = 1900
_ERROR = f'Traceback (most recent call last):\n  File "pricing.py", line 41, in price\nKeyError: {RARE_WORD}\n'


def _message(chance: random.Random) -> str:
    order, sort = chance.randrange(99_999), chance.random()
    if sort < 0.5:
        client, request = f"10.0.{chance.randrange(9)}.{chance.randrange(255)}", uuid.UUID(int=chance.getrandbits(128))
        return f'INFO  [web.access] {client} "GET /api/orders/{order} HTTP/1.1" 200 {order % 9999} request_id={request}'
    if sort < 0.8:
        return f"DEBUG [shop.db] SELECT id, total FROM orders WHERE id = {order} took {chance.random() * 9:.2f} ms"
    if sort < 0.97:
        return f"INFO  [shop.orders] priced order {order} for cart {chance.getrandbits(40):x} in {order % 97} ms"
    if sort < 0.99:
        return f"INFO  [shop.mail] sent receipt to user{order % 999}@example.org"
    return f"WARN  [shop.pool] connection pool is {chance.randrange(80, 100)}% full"


def write_log(path: Path, megabytes: float) -> Path:
    """Its only error is in the middle."""
    chance, size, numbers = random.Random(1), 0, count()
    with path.open("w", encoding="utf-8") as log:
        for share, ending in ((0.5, _ERROR), (1, "")):
            while size < share * megabytes * 1e6:
                moment = datetime.fromtimestamp(1_772_446_504 + next(numbers) / 1000, UTC)
                size += log.write(f"{moment.isoformat(timespec='milliseconds')[:-6]}Z {_message(chance)}\n")
            log.write(ending)
    return path


def write_trace(path: Path, megabytes: float) -> Path:
    return write_spans(path, int(megabytes * _STORED_SPANS_PER_MEGABYTE), one_trace=True)


def importing(folder: Path, megabytes: float) -> Row:
    log, store = write_log(folder / "app.log", megabytes), folder / "imported"
    reference = statistics.median(run(sys.executable, "-c", REFERENCE, log, folder / "copy")[0] for _ in range(3))
    ours = run(CRUMBS, "import", log, "--dir", store)[0] + run(CRUMBS, "summary", "--dir", store)[0]
    figure = f"{ours / reference:.0f} times writing each line as hashed JSON ({ours:.1f} s, {reference:.2f} s)"
    return f"a {megabytes:g} MB text log, from the file to its summary", figure


def reading(folder: Path, what: str, write: Callable[[Path, float], Path], megabytes: float) -> Iterator[Row]:
    stores = [folder / f"{what}-large", folder / f"{what}-small"]
    for store, size in zip(stores, (megabytes, megabytes / 10), strict=True):
        run(CRUMBS, "import", write(folder / what, size), "--dir", store)
    stored = sum(path.stat().st_size for path in stores[0].rglob("bundles/*/*.jsonl")) / 1e6
    seconds, peak = run(CRUMBS, "summary", "--dir", stores[0])
    run(CRUMBS, "summary", "--dir", stores[1])
    yield f"the first summary of a {what}, {stored:.0f} MB stored", f"{seconds:.1f} s, {peak} MB"
    for work, command in {
        "a second summary": ["summary"],
        "a page of its events": ["events", "--around", "e9000"],
        "a page of those with a rare word": ["events", "--query", RARE_WORD],
        "a page of those with a common word": ["events", "--query", "orders"],
    }.items():
        (large, peak), (small, _) = (run(CRUMBS, *command, "--dir", store) for store in stores)
        yield (
            f"{work}, against a tenth of the size",
            f"{large / small:.1f} times ({large:.1f} s, {small:.1f} s), {peak} MB",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=float, default=100, help="of the largest log")
    megabytes = parser.parse_args().megabytes
    print("| Work | Measured |\n|---|---|")
    with tempfile.TemporaryDirectory() as name:
        print(f"| {' | '.join(importing(Path(name), megabytes / 5))} |", flush=True)
        for what, write in (("log", write_log), ("trace", write_trace)):
            for row in reading(Path(name), what, write, megabytes):
                print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
