"""How often a finding blames the step that people marked as the decisive mistake of a failed agent run.

    python -m benchmarks.agent_findings --data FOLDER

FOLDER holds `who-and-when` and `agentrx-tau`, each with `labels.jsonl` and `cases/`; docs/agents.md credits them.
"""

import argparse
import gzip
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from crumbs_mcp import Library
from crumbs_recorder._importers.driver import Importer
from crumbs_recorder._store.files import Store


def cases(data: Path) -> Iterator[tuple[str, Path, int]]:
    """Each run's set, its file, and the place of the labelled message, from 0."""
    for folder in (data / "who-and-when", data / "agentrx-tau"):
        for label in map(json.loads, (folder / "labels.jsonl").read_text(encoding="utf-8").splitlines()):
            step = label["mistake_step"] if "mistake_step" in label else label["root_cause_index"] - 1
            yield f"{folder.name} {label.get('subset', '')}", folder / label["file"], int(step)


def blamed(path: Path) -> list[int]:
    """The message that each finding cites first. A run gets a store of its own."""
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder))
        (result,) = Importer(store).run([path])
        (bundle,) = result.bundles
        lines = Path(store.find(bundle) or "").read_bytes().splitlines()
        places = {event["seq"]: event["data"].get("index") for event in map(json.loads, lines)}
        return [places[finding.events[0]] for finding in Library(folder).summary(bundle).findings]


def in_order(path: Path) -> list[int]:
    """The baseline: the steps of workers, which are not the user, the orchestrator or a tool."""
    document: Any = json.loads(gzip.decompress(path.read_bytes()))
    messages = document["history"] if isinstance(document, dict) else document
    others = ("human", "user", "system", "tool", "Orchestrator", "Computer_terminal")
    speakers = [m["role"] if m["role"] == "tool" else m.get("name") or m["role"] for m in messages]
    return [place for place, speaker in enumerate(speakers) if not speaker.startswith(others)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    hits = defaultdict(list)
    for subset, path, step in cases(parser.parse_args().data):
        hits[subset].append([step in ranked[:top] for ranked in (blamed(path), in_order(path)) for top in (1, 3)])
    print("| Set | Runs | First finding | First three | Baseline, first | Baseline, three |\n|" + "---|" * 6)
    for subset, rows in hits.items():
        shares = (f"{sum(column) / len(rows):.0%} ({sum(column)})" for column in zip(*rows, strict=True))
        print(f"| {subset.strip()} | {len(rows)} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()
