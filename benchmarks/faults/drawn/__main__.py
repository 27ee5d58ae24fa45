"""Draws one-token faults in libraries, and writes the accepted ones beside this file.

    python -m benchmarks.faults.drawn PROJECT...

The candidates are the changes in `mutations.py`, in the statements of functions that the library's suite runs. They
are tried in a seeded order, without Crumbs. One is accepted if the suite ends, and at least one and at most half of its
tests fail. The benchmark reads the accepted draws, so this is needed only for a new library or version.
"""

import argparse
import ast
import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from pathlib import Path

from ..recording import REPOSITORY
from .libraries import SETS, SubjectLibrary, count_failures, run_suite
from .mutations import Mutation, mutations_in

_SEED = 1


def draw(library: SubjectLibrary, folder: Path) -> Iterator[Mutation]:
    shutil.copytree(library.source(), folder / REPOSITORY)
    test_count, candidates = _survey(library, folder)
    random.Random(_SEED).shuffle(candidates)
    for mutation in candidates:
        failures = _failures_with(mutation, library, folder, stop_at=test_count // 2 + 1)
        print(f"{mutation}: {failures} of {test_count} tests fail", file=sys.stderr)
        if 0 < failures <= test_count // 2:
            yield mutation


def _survey(library: SubjectLibrary, folder: Path) -> tuple[int, list[Mutation]]:
    """Run the unchanged suite under coverage.py, and return its number of tests and the candidates."""
    coverage = [library.python("coverage"), "-m", "coverage"]
    launcher = [*coverage, "run", "--rcfile=/dev/null", f"--source={library.package}", f"--omit={library.tests}*"]
    outcomes = run_suite(library, folder, launcher, limited=False)
    if not outcomes or count_failures(outcomes):
        sys.exit(f"{library.project}'s suite does not pass:\n{(folder / 'output.txt').read_text(encoding='utf-8')}")
    report = subprocess.check_output([*coverage, "json", "--rcfile=/dev/null", "-qo", "-"], cwd=folder / REPOSITORY)
    return outcomes["passed"], [
        mutation
        for file, lines in sorted(json.loads(report)["files"].items())
        for mutation in mutations_in(folder / REPOSITORY, file, set(lines["executed_lines"]))
    ]


def _failures_with(mutation: Mutation, library: SubjectLibrary, folder: Path, stop_at: int) -> int:
    """It is 0 also if the changed file does not compile, or the suite does not end."""
    file = folder / REPOSITORY / mutation.file
    original = file.read_text(encoding="utf-8")
    changed = mutation.applied_to(original)
    try:
        ast.parse(changed)
        _rewrite(file, changed)
        return count_failures(run_suite(library, folder, [library.python()], f"--maxfail={stop_at}", limited=True))
    except (SyntaxError, subprocess.TimeoutExpired):
        return 0
    finally:
        _rewrite(file, original)


def _rewrite(file: Path, source: str) -> None:
    """Cached bytecode would hide a change of the same size within the same second."""
    file.write_text(source, encoding="utf-8")
    for cached in file.parent.glob(f"__pycache__/{file.stem}.*"):
        cached.unlink()


def main() -> None:
    libraries = {library.project: library for members in SETS.values() for library in members}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", nargs="+", choices=libraries, metavar="PROJECT")
    for project in parser.parse_args().projects:
        library = libraries[project]
        with tempfile.TemporaryDirectory(prefix="crumbs-draw-") as temporary:
            accepted = list(islice(draw(library, Path(temporary)), library.faults))
        library.draws.write_text("".join(f"{json.dumps(asdict(one))}\n" for one in accepted), encoding="utf-8")


if __name__ == "__main__":
    main()
