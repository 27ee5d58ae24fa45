"""python -m benchmarks.crashes [--scale 1] [--seed 1] [SCENARIO...]

Prints a row for each kind of fault, and exits with 1 if any did harm. The seed fixes the delays, not the schedule.
"""

import argparse
import random
import tempfile
from pathlib import Path

from benchmarks.crashes.scenarios import SCENARIOS
from benchmarks.crashes.trial import Trial


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=", ".join(SCENARIOS))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of faults")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    print("| Fault | Times | Events acknowledged | Lost | Twice | Wrong answers | `verify` |\n" + "|---" * 7 + "|")
    harmed = False
    for name in arguments.scenarios or SCENARIOS:
        scenario, times = SCENARIOS[name]
        with tempfile.TemporaryDirectory() as folder:
            trial = Trial(Path(folder), random.Random(arguments.seed))
            scenario(trial, max(1, round(times * arguments.scale)))
            outcome = trial.outcome()
        counts = trial.faults, len(trial.acknowledged), len(outcome.lost), len(outcome.twice), len(outcome.errors)
        row = [scenario.__doc__, *(f"{count:,}" for count in counts), "fails" if outcome.faults else "passes"]
        print("|", " | ".join(row), "|", flush=True)
        if any(outcome):
            harmed = True
            print([found[:5] for found in outcome])
    raise SystemExit(harmed)


main()
