"""Scores the rank of the faulty function among a summary's suspects, beside the traceback and plain Ochiai.

    python -m benchmarks.faults [--set NAME] [--only TEXT] [--keep DIR] [--check-fixes] [--show]
    python -m benchmarks.faults --rescore DIR [--only TEXT] [--show]

Releases come from the package index, and are kept with their environments in `crumbs-faults` in the user's cache
folder. The benchmark fails if a fault does not show as it is described. docs/suspects.md has the method.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from . import bugs, report, reproduce
from .recording import Recording, recordings_in
from .score import score

SETS = ["development"]


def _record(options: argparse.Namespace, root: Path) -> tuple[list[Recording], list[str]]:
    """Return the recordings, and what was wrong with the other bugs."""
    recordings, problems = [], []
    for bug in bugs.load(options.set):
        if options.only in bug.name:
            print(f"running {bug.name}", file=sys.stderr)
            try:
                if options.check_fixes:
                    reproduce.check_fix(bug)
                recordings.append(reproduce.record(bug, root / bug.name))
            except reproduce.NotReproduced as error:
                problems.append(f"{bug.name}: {error}")
    return recordings, problems


def _report(recordings: list[Recording], show: bool) -> None:
    scores = [score(recording) for recording in recordings]
    if show:
        for one in scores:
            print(f"\n## {one.recording.name}, in {', '.join(one.recording.functions)}\n\n{one.summary}")
    report.print_ranks(scores)
    report.print_totals(scores)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--set", choices=SETS, default=SETS[0])
    parser.add_argument("--only", default="", metavar="TEXT", help="only the faults whose name holds this")
    folder = parser.add_mutually_exclusive_group()
    folder.add_argument("--keep", type=Path, metavar="DIR", help="keep each fault's repository and store here")
    folder.add_argument("--rescore", type=Path, metavar="DIR", help="score what --keep left, and run nothing")
    parser.add_argument("--check-fixes", action="store_true", help="also check that the next release has no such bug")
    parser.add_argument("--show", action="store_true", help="print each summary")
    return parser.parse_args()


def main() -> None:
    options = _options()
    problems: list[str] = []
    with tempfile.TemporaryDirectory(prefix="crumbs-faults-") as temporary:
        if options.rescore:
            recordings = [one for one in recordings_in(options.rescore.resolve()) if options.only in one.name]
        else:
            recordings, problems = _record(options, (options.keep or Path(temporary)).resolve())
        if recordings:
            _report(recordings, options.show)
        elif not problems:
            problems.append("No fault was chosen.")
    sys.exit("\n\n".join(problems) or 0)


if __name__ == "__main__":
    main()
