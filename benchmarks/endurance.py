"""Memory, open files and latency while the application of `overhead` serves a million requests into a full store.

    python -m benchmarks.endurance [--requests 1000000] [--limit 200MB]

One request in fifty has ten queries. Latency is wall time, so it needs a quiet machine. The rest is read from /proc.
"""

import argparse
import os
import statistics
import tempfile
from pathlib import Path

from benchmarks.overhead import ROUTES, helper_pid, helper_seconds, start, turn
from crumbs_core.storage.files.layout import StoreFolder
from crumbs_core.storage.files.usage import DiskUsage

_AT_ONCE, _ROWS = 5000, 20
_COLUMNS = [
    *("Requests", "Application, MB", "Helper, MB", "Open files", "Median, µs", "99th percentile, µs"),
    *("CPU of the application, µs", "of the helper", "of pruning", "Store, MB"),
]


def resident_megabytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def serve(server, requests):
    """Return the CPU seconds, and the median of the two latencies of the plain requests."""
    (plain, _), (with_queries, _) = ROUTES.values()
    seconds, latencies = 0, []
    for _ in range(requests // _AT_ONCE):
        took, *latency = turn(server, plain, _AT_ONCE * 49 // 50, 0)
        seconds += took + turn(server, with_queries, _AT_ONCE // 50, 0)[0]
        latencies.append(latency)
    return seconds, [statistics.median(column) for column in zip(*latencies, strict=True)]


def watch(folder, requests, limit):
    (folder / "crumbs.toml").write_text(f'[retention]\nmax_size = "{limit}"\n')
    print(f"The store's limit is {limit}.\n\n| {' | '.join(_COLUMNS)} |\n{'|--:' * len(_COLUMNS)}|")
    server, step = start("crumbs", folder), max(1, requests // _ROWS // _AT_ONCE) * _AT_ONCE
    before = (0, 0)
    for served in range(step, requests + 1, step):
        seconds, latencies = serve(server, step)
        pids, now = (server.pid, helper_pid(folder)), helper_seconds(folder)
        times = [*latencies, seconds / step, *((new - old) / step for new, old in zip(now, before, strict=True))]
        before = now
        cells = [f"{served:,}", *(f"{resident_megabytes(pid):.0f}" for pid in pids)]
        cells.append(" and ".join(str(len(os.listdir(f"/proc/{pid}/fd"))) for pid in pids))
        cells += [f"{one * 1e6:,.0f}" for one in times]
        cells.append(f"{DiskUsage.of(StoreFolder(folder / '.crumbs')).total / 1e6:.0f}")
        print(f"| {' | '.join(cells)} |", flush=True)
    server.communicate()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--requests", type=int, default=1_000_000)
    parser.add_argument("--limit", default="200MB")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # a last pruning may still run
        watch(Path(folder), options.requests, options.limit)


if __name__ == "__main__":
    main()
