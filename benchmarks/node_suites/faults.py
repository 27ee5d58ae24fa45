"""Plants one-token faults in real npm packages, and counts how often the summary of a failed test names the function.

    python -m benchmarks.node_suites.faults [--keep DIR] [--faults N] [PROJECT...]

Faults are tried in a seeded order without Crumbs, and one is kept if at least one and at most half of the tests fail.
The store then holds one run of the tests, and the summary of the last test that failed is scored.
"""

import argparse
import json
import random
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.node_suites.__main__ import CRUMBS_RUN
from benchmarks.node_suites.projects import PROJECTS, Project, install, run_tests
from benchmarks.real_suites import adopt_orphans
from crumbs_mcp import Library

_TIMEOUT_SECONDS = 300


class Target(NamedTuple):
    """Where faults are planted, and the test files that are not run, such as those that always fail on Node 20."""

    sources: list[str]
    left_out: tuple[str, ...] = ()


TARGETS = {
    "find-my-way": Target(["index.js", "lib/**/*.js"], ("/methods.test", "/shorthands.test")),
    "zod": Target(["src/v3/types.ts", "src/v3/ZodError.ts", "src/v3/helpers/*.ts"], ("src/v4/",)),
    "css-to-react-native": Target(["src/*.js", "src/transforms/*.js"]),
}


@contextmanager
def planted(source: Path, site: dict[str, Any]) -> Iterator[None]:
    """A site's `start` counts UTF-16 units."""
    path = source / site["file"]
    original = path.read_bytes()
    units, start = original.decode().encode("utf-16-le"), 2 * site["start"]
    changed = units[:start] + site["new"].encode("utf-16-le") + units[start + 2 * len(site["old"]) :]
    path.write_bytes(changed.decode("utf-16-le").encode())
    try:
        yield
    finally:
        path.write_bytes(original)


def in_one_file(project: Project, source: Path, files: list[str]) -> list[str]:
    """A process or a sandbox for each file would take most of the time, and changes no test's blocks."""
    if project.runner == "vitest":
        return files
    (source / "all.test.js").write_text("".join(f'require("./{file}");\n' for file in files), encoding="utf-8")
    return ["all.test.js"]


def rank(store: Path, site: dict[str, Any]) -> int | None:
    """Return the place among the suspects of the innermost function that ran and holds the fault's line."""
    lines = (line for path in store.rglob("*.jsonl") for line in path.read_bytes().splitlines())
    failed = [one for one in map(json.loads, lines) if one.get("kind") == "test" and one.get("status") == "error"]
    last = max((one for one in failed if "blocks" in one), key=lambda one: one["ts"], default=None)
    if last is None:
        return None
    traces = (json.loads(path.read_bytes()) for path in (store / "attachments").rglob("*.json"))
    holding = [
        function
        for trace in traces
        for function in trace["functions"]
        if function["file"] == site["file"] and function["line"] <= site["line"] <= function["end_line"]
    ]
    faulty = max(holding, key=lambda function: function["line"], default={}).get("function")
    named = [(one.file, one.function) for one in Library(store).summary(last["cid"]).suspects]
    return named.index((site["file"], faulty)) + 1 if (site["file"], faulty) in named else None


def ranks(project: Project, folder: Path) -> Iterator[int | None]:
    source, target = install(project, folder), TARGETS[project.name]
    files = in_one_file(
        project, source, replace(project, left_out=project.left_out + target.left_out).test_files(source)
    )
    sources = sorted(str(path.relative_to(source)) for pattern in target.sources for path in source.glob(pattern))
    sites = json.loads(subprocess.check_output(["node", Path(__file__).with_name("sites.cjs"), *sources], cwd=source))
    random.Random(project.name).shuffle(sites)
    scratch = source.parent / "fault"
    healthy = run_tests(project, source, files, scratch, []).outcomes
    if "failed" in healthy.values():
        raise SystemExit(f"{project.name} fails without a fault: see {scratch}")
    for site in sites:
        with planted(source, site):
            outcomes = run_tests(project, source, files, scratch, [], _TIMEOUT_SECONDS // 5).outcomes
            failed = list(outcomes.values()).count("failed")
            if len(outcomes) < len(healthy) / 2 or not 0 < failed <= len(healthy) / 2:
                continue
            run_tests(project, source, files, scratch, CRUMBS_RUN, _TIMEOUT_SECONDS)
            place = rank(scratch / "store", site)
        fault = f"{site['file']}:{site['line']} {site['old']} to {site['new']}"
        print(f"  {project.name} {fault}: {failed} of {len(outcomes)} fail, place {place}", flush=True)
        yield place


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="PROJECT", help="all by default")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the downloads and the output here")
    parser.add_argument("--faults", type=int, default=8, metavar="N", help="in each project")
    options = parser.parse_args()
    adopt_orphans()
    with tempfile.TemporaryDirectory(prefix="crumbs-faults-") as temporary:
        for project in PROJECTS:
            if project.name in TARGETS and project.name in (options.names or TARGETS):
                found = ranks(project, (options.keep or Path(temporary)).resolve())
                places = list(islice(found, options.faults))
                among = len(places) - places.count(None)
                print(f"{project.name}: {len(places)} faults, {places.count(1)} first, {among} among five", flush=True)


if __name__ == "__main__":
    main()
