"""Scores the rank of the faulty function among a summary's suspects, beside the traceback and plain Ochiai.

    python -m benchmarks.faults [--set NAME] [--only TEXT] [--keep DIR] [--check-fixes] [--show | --no-score]
    python -m benchmarks.faults --rescore DIR [--only TEXT] [--show]

Releases come from the package index, and are kept with their environments in `crumbs-faults` in the user's cache
folder. The benchmark fails if a fault does not show as it is described. docs/suspects.md has the method.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from . import bugs, report, reproduce
from .drawn import faults as drawn
from .drawn.libraries import SETS as DRAWN_SETS
from .recording import Recording, recordings_in
from .score import score

SETS = ["development", "held_out", *DRAWN_SETS]


def _record(options: argparse.Namespace, root: Path) -> tuple[list[Recording], list[str]]:
    """Return the recordings, and what was wrong with the other faults."""
    recordings, problems = [], []
    load = drawn.load if options.set in DRAWN_SETS else bugs.load
    for fault in load(options.set):
        if options.only in fault.name:
            print(f"running {fault.name}", file=sys.stderr)
            try:
                recordings.append(_record_one(fault, root / fault.name, options.check_fixes))
            except reproduce.NotReproduced as error:
                problems.append(f"{fault.name}: {error}")
    return recordings, problems


def _record_one(fault: bugs.Bug | drawn.DrawnFault, folder: Path, check_fix: bool) -> Recording:
    if isinstance(fault, drawn.DrawnFault):
        return drawn.record(fault, folder)
    if check_fix:
        reproduce.check_fix(fault)
    return reproduce.record(fault, folder)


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
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--show", action="store_true", help="print each summary")
    output.add_argument("--no-score", action="store_true", help="only record, so that a held-out set stays unseen")
    return parser.parse_args()


def main() -> None:
    options = _options()
    problems: list[str] = []
    with tempfile.TemporaryDirectory(prefix="crumbs-faults-") as temporary:
        if options.rescore:
            recordings = [one for one in recordings_in(options.rescore.resolve()) if options.only in one.name]
        else:
            recordings, problems = _record(options, (options.keep or Path(temporary)).resolve())
        if recordings and not options.no_score:
            _report(recordings, options.show)
        if not recordings and not problems:
            problems.append("No fault was chosen.")
    sys.exit("\n\n".join(problems) or 0)


if __name__ == "__main__":
    main()
