"""How much shorter a coding run's replay is than its transcript, in tokens of `o200k_base`.

    python -m benchmarks.replay --data DIR

DIR holds `transcripts/`, with a folder per vendor. The replay is the whole of it, not its first page.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from statistics import median

from crumbs_core.storage.files.store import FileStore
from crumbs_ingest.importers.driver import Importer
from crumbs_mcp._queries.events import get_events
from crumbs_mcp._queries.listing import list_bundles
from crumbs_mcp._queries.replay import get_replay
from crumbs_mcp._render.tokens import count_tokens

LONG_RUN = 40


def measure(store: FileStore) -> dict[str, Counter[str]]:
    """By transcript file: one may hold several runs."""
    files: dict[str, Counter[str]] = defaultdict(Counter)
    for row in list_bundles(store, everything=True):
        events, replay = get_events(store, row.id, everything=True), get_replay(store, row.id, everything=True)
        path = next(event["data"]["transcript"] for event in events if "transcript" in event["data"])
        calls = sum(event["kind"] == "tool.call" for event in events)
        files[path].update(calls=calls, steps=replay.total, events=count_tokens(events.text))
        files[path].update(replay=count_tokens(replay.text))
    for path, figures in files.items():
        figures["raw"] = count_tokens(Path(path).read_text("utf-8"))
    return files


def row(title: str, figures: Counter[str]) -> str:
    counts = "".join(f"{figures[key]:>10}" for key in ("calls", "steps", "raw", "events", "replay"))
    ratios = "".join(f"{figures[key] / figures['replay']:>10.0f}" for key in ("raw", "events"))
    return f"{title:<24}{counts}{ratios}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    samples = parser.parse_args().data.absolute() / "transcripts"
    with tempfile.TemporaryDirectory() as folder:
        store = FileStore(Path(folder) / "store")
        list(Importer(store).run(sorted(samples.rglob("*.json*"))))
        files = measure(store)
    titles = ("calls", "steps", "raw", "events", "replay", "raw:1", "events:1")
    print(" " * 24 + "".join(f"{title:>10}" for title in titles))
    long = {path: figures for path, figures in files.items() if figures["calls"] >= LONG_RUN}
    for path, figures in sorted(long.items()):
        print(row(str(Path(path).relative_to(samples))[:23], figures))
    print(row(f"these {len(long)} long runs", sum(long.values(), Counter())))
    print(row(f"all {len(files)} files", sum(files.values(), Counter())))
    print(f"Median ratio of raw to replay: {median(f['raw'] / f['replay'] for f in files.values()):.0f}")


if __name__ == "__main__":
    main()
