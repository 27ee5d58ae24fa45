"""Records healthy requests and tests of real projects under `crumbs run`, and counts the runs that have a finding.

    python -m benchmarks.healthy [--keep DIR] [--show] [PROJECT...]

The projects come from the package index, and are installed in an environment that does not hold Crumbs. A project
whose store is already in DIR is only scored again. The benchmark fails if more than 1 run in 50 has a finding.
"""

import argparse
import signal
import statistics
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

from crumbs_core.model.kinds import HttpServer, Test
from crumbs_core.storage.interface import Filter
from crumbs_core.storage.opening import open_store
from crumbs_mcp import Library
from crumbs_mcp._source import Source

from .projects import PROJECTS
from .record import record

_MAX_SHARE = 1 / 50


def score(name: str, store: Path, *, show: bool) -> tuple[int, int]:
    """Print a project's row. Return the number of its runs, and of those with a finding."""
    library = Library(store)
    rules: Counter[str] = Counter()
    tokens, seconds, noisy = [], [], 0
    for bundle in requests_and_tests(store):
        began = time.process_time()
        summary = library.summary(bundle)
        seconds.append(time.process_time() - began)
        tokens.append(summary.tokens)
        rules.update({finding.rule for finding in summary.findings})
        noisy += bool(summary.findings)
        if show and summary.findings:
            print(summary.text, end="\n\n", file=sys.stderr)
    by_rule = ", ".join(f"{count} {rule}" for rule, count in rules.most_common())
    cpu = f"{statistics.median(seconds):.2f} s, {max(seconds[1:]):.2f} s"  # the first also loads the analysis
    print(f"| {name} | {len(tokens)} | {noisy} | {by_rule} | {statistics.median(tokens):.0f} | {cpu} |", flush=True)
    return len(tokens), noisy


def requests_and_tests(store: Path) -> list[str]:
    """Return their bundles, the oldest first. The command's own bundle and tests that failed are left out."""
    with closing(Source(open_store(store))) as source:
        bundles = (bundle for _, bundle in source.scan(reversed(source.entries(Filter()))) if bundle)
        return [one.id for one in bundles if one.of(HttpServer, Test) and not any(test.failed for test in one.of(Test))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="PROJECT", help=f"some of {', '.join(PROJECTS)}; all by default")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the environment and the stores here")
    parser.add_argument("--show", action="store_true", help="print the summaries that have a finding")
    options = parser.parse_args()
    if unknown := set(options.names) - PROJECTS.keys():
        parser.error(f"{unknown.pop()} is not one of the projects")

    # A background job ignores SIGINT, and the apps, which are stopped with it, would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    print("| Project | Runs | With a finding | Rules | Median tokens | CPU of a summary: median, most |")
    print("|---|--:|--:|---|--:|--:|", flush=True)
    with tempfile.TemporaryDirectory(prefix="crumbs-healthy-") as temporary:
        folder = (options.keep or Path(temporary)).resolve()
        counts = [score(name, record(name, folder), show=options.show) for name in options.names or PROJECTS]
    runs, noisy = map(sum, zip(*counts, strict=True))
    print(f"| all | {runs} | {noisy} | | | |")
    sys.exit("More than 1 run in 50 has a finding." if noisy > _MAX_SHARE * runs else 0)


if __name__ == "__main__":
    main()
