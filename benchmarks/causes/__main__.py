"""The benchmark's command line."""

import argparse
import signal
import tempfile
from pathlib import Path

from . import report, tickets
from .record import MANIFEST, Recording, record
from .score import score
from .suite import load
from .tools import TOOLS


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.causes", description="Score tools on seeded bugs.")
    parser.add_argument("--set", default="development", metavar="NAME", help="the folder of apps (%(default)s)")
    parser.add_argument("--only", default="", metavar="SUBSTRING", help="scenarios whose APP/KIND/NAME holds this")
    parser.add_argument(
        "--tools", default=",".join(TOOLS), metavar="LIST", help="misses are listed for the first (%(default)s)"
    )
    parser.add_argument("--show", action="store_true", help="print the first tool's answers and the facts they lack")
    folder = parser.add_mutually_exclusive_group()
    folder.add_argument("--keep", type=Path, metavar="DIR", help="leave stores, repositories and a manifest here")
    folder.add_argument("--rescore", type=Path, metavar="DIR", help="score a kept run again, without the apps")
    options = parser.parse_args()

    tools = list(dict.fromkeys(options.tools.split(",")))
    if not set(tools) <= set(TOOLS):
        parser.error(f"--tools takes some of {','.join(TOOLS)}")
    if options.keep and options.keep.exists() and any(options.keep.iterdir()):
        parser.error(f"{options.keep} is not empty")
    if options.rescore and not (options.rescore / MANIFEST).exists():
        parser.error(f"{options.rescore} has no {MANIFEST}: make one with --keep")
    if not load(options.set):
        parser.error(f"there is no set named {options.set}")

    # A background job ignores SIGINT, and the apps, which are stopped with it, would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="causes-") as scratch:
        root = (options.rescore or options.keep or Path(scratch)).resolve()
        root.mkdir(parents=True, exist_ok=True)
        recording = Recording.open(root) if options.rescore else record(root, options.set, tools, options.only)
        results = {tool: score(recording, tool, options.only) for tool in tools if tool in recording.cases}
        searched = list(tickets.search_tickets(recording, options.only)) if "crumbs" in results else []
    if not any(results.values()):
        parser.error("no scenario matches --only and --tools")
    for section in [report.answers] * options.show + [report.totals, report.kinds, report.misses]:
        print(*section(results), sep="\n", end="\n\n")
    if searched:
        print(*tickets.report(searched, show=options.show), sep="\n")


if __name__ == "__main__":
    main()
