"""Runs the tests of real npm packages with and without `crumbs run`, and lists each test whose outcome differs.

    python -m benchmarks.node_suites [--keep DIR] [--files TEXT] [PROJECT...]

Tests that need a fixed port are left out. The CPU time includes `crumbs run` and the helpers, which needs Linux. The
benchmark fails if an outcome differs, if a test has no bundle or none has blocks, or if the recorder had an error.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.node_suites.projects import PROJECTS, Project, install, run_tests
from benchmarks.real_suites import adopt_orphans, differences

CRUMBS_RUN = [sys.executable, "-m", "crumbs_mcp", "run", "--"]


def compare(project: Project, folder: Path, part: str) -> list[str]:
    """Run one suite both ways, print its row, and return what is wrong."""
    source = install(project, folder)
    files = [file for file in project.test_files(source) if part in file]
    if project.runner == "jest":  # which fills its cache of compiled files
        run_tests(project, source, files, source.parent / "without", [])
    bare = run_tests(project, source, files, source.parent / "without", [])
    recorded = run_tests(project, source, files, source.parent / "with", CRUMBS_RUN)
    problems = differences(bare, recorded)
    passed = [list(run.outcomes.values()).count("passed") for run in (bare, recorded)]
    print(
        f"| {project.name} {project.version} | {project.runner} | {len(files)} | {len(bare.outcomes):,} "
        f"| {passed[0]:,} | {passed[1]:,} | {len(problems)} | {bare.seconds:.1f} s, {recorded.seconds:.1f} s "
        f"| {recorded.seconds / bare.seconds:.1f} |",
        flush=True,
    )
    bundles = list((source.parent / "with" / "store").rglob("*.jsonl"))
    if not passed[0]:
        problems.append("no test passed without Crumbs")
    if len(bundles) <= passed[1]:
        problems.append("not every test left a bundle")
    if not any(b'"blocks"' in bundle.read_bytes() for bundle in bundles):
        problems.append("no test has its blocks")
    if swallowed := recorded.output.count("crumbs: internal error"):
        problems.append(f"the recorder swallowed {swallowed} errors of its own")
    return [f"{project.name}: {problem}" for problem in problems]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="PROJECT", help="all by default")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the downloads and the output here")
    parser.add_argument("--files", default="", metavar="TEXT", help="only the test files whose path holds this")
    options = parser.parse_args()
    if unknown := set(options.names) - {project.name for project in PROJECTS}:
        parser.error(f"{unknown.pop()} is not one of the projects")
    print("| Project | Runner | Files | Tests | Pass without | Pass with | Differ | CPU without, with | Ratio |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|", flush=True)
    adopt_orphans()
    problems = []
    with tempfile.TemporaryDirectory(prefix="crumbs-suites-") as temporary:
        for project in PROJECTS:
            if project.name in options.names or not options.names:
                problems += compare(project, (options.keep or Path(temporary)).resolve(), options.files)
    sys.exit("\n".join(["", *problems]) if problems else 0)


if __name__ == "__main__":
    main()
