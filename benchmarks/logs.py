"""Measures how often the summary of a failed CI log shows the lines that people marked, beside the plain tail.

    python -m benchmarks.logs --data DIR

DIR holds `logchunks/` and `logdx-ci/`, each with `labels.jsonl` and the logs that it names. A line counts as shown if
its first 120 characters appear, terminal codes and white space aside.
"""

import argparse
import gzip
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import mean
from typing import Any

from crumbs_mcp import Library
from crumbs_mcp._render.tokens import count_tokens

TOKENS = 2000
TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")

Label = dict[str, Any]
Score = Callable[[Label, list[str], str], tuple[float, float]]


def squeezed(text: str) -> str:
    return "".join(text.split())


def share_shown(lines: list[str], first: int, last: int, answer: str) -> float:
    marked = [squeezed(line)[:120] for line in lines[first - 1 : last] if line.strip()]
    return mean(line in answer for line in marked) if marked else 0


def score_chunk(label: Label, lines: list[str], answer: str) -> tuple[float, float]:
    """A chunk may occur in several places, and the best counts."""
    share = max(share_shown(lines, first, last, answer) for first, last in label["line_ranges"])
    return share > 0, share


def score_signals(label: Label, lines: list[str], answer: str) -> tuple[float, float]:
    """A signal is shown if its text is, or one of its lines."""
    shown = [
        (bool(signal.get("value")) and squeezed(signal["value"]) in answer)
        or any(share_shown(lines, first, last, answer) for first, last in signal["evidence_lines"])
        for signal in label["required_signals"]
        if signal["importance"] == "critical"
    ]
    return any(shown), mean(shown)


def tail(lines: list[str]) -> str:
    start, tokens = len(lines), 0
    while start and (tokens := tokens + count_tokens(lines[start - 1] + "\n")) <= TOKENS:
        start -= 1
    return "\n".join(lines[start:])


def summaries(paths: list[Path]) -> Iterator[str]:
    """Each log's summary, by way of the command that a user would run."""
    with tempfile.TemporaryDirectory() as store:
        command = [str(Path(sys.executable).with_name("crumbs")), "import", "--dir", store, "--json"]
        printed = subprocess.run([*command, *map(str, paths)], stdout=subprocess.PIPE, check=True).stdout
        ids = {row["file"]: row["id"] for row in map(json.loads, printed.splitlines())}
        library = Library(store)
        for path in paths:
            yield library.summary(ids[str(path)], max_tokens=TOKENS).text


def log_lines(path: Path) -> list[str]:
    return TERMINAL_CODES.sub("", gzip.decompress(path.read_bytes()).decode("utf-8-sig", "replace")).split("\n")


def report(folder: Path, score: Score, columns: str) -> None:
    labels = [json.loads(line) for line in (folder / "labels.jsonl").read_bytes().splitlines()]
    labels = [label for label in labels if label.get("line_ranges") or label.get("required_signals")]
    paths = [folder / label["file"] for label in labels]
    scores: dict[str, list[tuple[float, ...]]] = {"plain tail": [], "summary": []}
    for label, path, summary in zip(labels, paths, summaries(paths), strict=True):
        lines = log_lines(path)
        for method, answer in (("plain tail", tail(lines)), ("summary", summary)):
            scores[method].append((*score(label, lines, squeezed(answer)), count_tokens(answer)))
    print(f"\n| {folder.name}, {len(labels)} logs | {columns} | tokens |\n|---|---|---|---|")
    for method, rows in scores.items():
        some, share, tokens = map(mean, zip(*rows, strict=True))
        print(f"| {method} | {some:.1%} | {share:.1%} | {tokens:,.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    report(data / "logchunks", score_chunk, "logs with a marked line | marked lines")
    report(data / "logdx-ci", score_signals, "logs with a critical signal | critical signals")


if __name__ == "__main__":
    main()
