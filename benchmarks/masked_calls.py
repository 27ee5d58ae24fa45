"""Measures how much of the recorded calls in some stores is masked.

    python -m benchmarks.masked_calls DIR [--show N]

DIR is searched for call traces, such as those that `python -m benchmarks.faults --keep DIR` leaves.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from crumbs_core.model.calls import CallTrace, parse_trace
from crumbs_redaction._masks import MASK


def _texts(trace: CallTrace) -> Iterator[tuple[str, str, Any]]:
    """Yield each value, condition and name, after its sort and the place that it has."""
    for call in trace.calls:
        for named in (call.arguments, call.result or {}, *call.yields):
            for name, value in named.items():
                yield "values", f"{trace.functions[call.function].function}: {name}", value
    for branch in trace.branches:
        for name, value in branch.values.items():
            yield "values", f"{trace.functions[branch.function].function}: {name}", value
    for function in trace.functions:
        yield "names", function.function, [function.file, function.function]
        yield from (("conditions", function.function, block.condition) for block in function.blocks if block.condition)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--show", type=int, default=0, metavar="N", help="list the N places with the most masks")
    options = parser.parse_args()
    seen, masked, places = Counter[str](), Counter[str](), Counter[tuple[str, str]]()
    for path in options.folder.rglob("attachments/**/*.json"):
        for sort, place, value in _texts(trace) if (trace := parse_trace(path.read_bytes())) else ():
            seen[sort] += 1
            if MASK.search(text := orjson.dumps(value).decode()):
                masked[sort] += 1
                places[place, text[:120]] += 1
    for sort, total in seen.most_common():
        print(f"{sort}: {masked[sort]:,} of {total:,} hold a mask ({masked[sort] / total:.2%})")
    for (place, text), count in places.most_common(options.show):
        print(f"{count:6} {place} = {text}")


if __name__ == "__main__":
    main()
