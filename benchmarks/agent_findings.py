"""What a summary gives for failed agent runs in which people marked the decisive mistake.

    python -m benchmarks.agent_findings --data FOLDER

FOLDER holds `who-and-when` and `agentrx-tau`, each with `labels.jsonl` and `cases/`; docs/agents.md credits them.
A step counts as visible if the text names it and quotes its first 30 letters and digits, or the tool that it calls.
The two baselines are plain listings of the steps, with as many tokens as that run's summary has.
"""

import argparse
import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from crumbs_core.storage.files.store import FileStore
from crumbs_ingest.importers.driver import Importer
from crumbs_mcp import Library
from crumbs_mcp._render.budget import Budget

QUOTED = 30


class Step(NamedTuple):
    """An event that came from the message at `place`. `text` is as it was stored, so after redaction."""

    place: int
    seq: int
    speaker: str
    text: str
    opening: str


class Result(NamedTuple):
    tokens: int
    has_finding: bool
    blames_marked: bool
    visible: bool
    visible_from_the_start: bool
    visible_cut_evenly: bool


def cases(data: Path) -> Iterator[tuple[str, Path, int]]:
    """Each run's set, its file, and the place of the labelled message, from 0."""
    for folder in (data / "who-and-when", data / "agentrx-tau"):
        for label in map(json.loads, (folder / "labels.jsonl").read_text(encoding="utf-8").splitlines()):
            step = label["mistake_step"] if "mistake_step" in label else label["root_cause_index"] - 1
            yield f"{folder.name} {label.get('subset', '')}".strip(), folder / label["file"], int(step)


def letters(text: str) -> str:
    return re.sub(r"\\n|[\W_]", "", text)


def step_of(event: dict[str, Any]) -> Step:
    data, kind = event["data"], event["kind"]
    text = data["text"] if kind == "message" else json.dumps(data.get("arguments", data.get("output")))
    opening = letters(text)[:QUOTED] if kind == "message" else letters(event["name"])
    return Step(data["index"], event["seq"], event["name"], " ".join(text.split()), opening)


def is_visible(steps: list[Step], text: str) -> bool:
    return any(
        re.search(rf"\be{step.seq}\b", line) and step.opening in letters(line)
        for step in steps
        for line in text.splitlines()
    )


def listing(steps: list[Step], width: int | None = None) -> str:
    return "\n".join(f"[e{step.seq}] {step.speaker}: {step.text[:width]}" for step in steps)


def measure(path: Path, marked: int) -> Result:
    """A run gets a store of its own."""
    with tempfile.TemporaryDirectory() as folder:
        store = FileStore(Path(folder))
        (imported,) = Importer(store).run([path])
        (bundle,) = imported.bundles
        events = map(json.loads, Path(store.find(bundle) or "").read_bytes().splitlines())
        steps = [step_of(e) for e in events if "index" in e["data"] and e["data"].get("role") != "system"]
        summary = Library(folder).summary(bundle)
    wanted = [step for step in steps if step.place == marked]
    blamed = [any(step.seq == finding.events[0] for step in wanted) for finding in summary.findings]
    budget = Budget(summary.tokens)
    width = max(budget.most(10_000, lambda width: listing(steps, width)), 2 * QUOTED)
    texts = summary.text, budget.clip(listing(steps)), budget.clip(listing(steps, width))
    return Result(summary.tokens, bool(blamed), any(blamed), *(is_visible(wanted, t) for t in texts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    results = defaultdict(list)
    for subset, path, marked in cases(parser.parse_args().data):
        results[subset].append(measure(path, marked))
    print(
        "| Set | Runs | Median tokens | With a finding | A finding blames the marked step "
        "| Visible in the summary | In the run's start | In all steps, cut evenly |\n|" + "---|" * 8
    )
    for subset, rows in results.items():
        tokens, *columns = zip(*rows, strict=True)
        print(f"| {subset} | {len(rows)} | {median(tokens):.0f} | {' | '.join(str(sum(c)) for c in columns)} |")


if __name__ == "__main__":
    main()
