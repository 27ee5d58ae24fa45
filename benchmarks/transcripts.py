"""Checks the transcript importers against labelled samples, and times an import beside agentsview.

    python benchmarks/transcripts.py --data DIR [--copies 20] [--agentsview PROGRAM]

DIR holds `transcripts/`, with a folder per vendor and a `SOURCES.md` whose table ends in `calls / failed / edited`.
Times are CPU time with all child processes. Everything runs under a scratch home folder.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

CRUMBS = str(Path(sys.executable).with_name("crumbs"))
LABELLED = re.compile(r"^\| `([^`]+)` \|.*\| (\d+) / (\d+) / (\d+) \|$", re.MULTILINE)
FOLDERS = {
    "claude": ".claude/projects/sample{}",
    "codex": ".codex/sessions/2026/01/{:02}",
    "gemini": ".gemini/tmp/p{}/chats",
}


def run(home: Path, *command: object) -> tuple[float, int]:
    """The CPU seconds and the peak megabytes of a command that sees only the scratch home."""
    settings = {
        "AGENTSVIEW_TELEMETRY_ENABLED": "0",
        "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
        "AGENTSVIEW_NO_DAEMON": "1",
    }
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), **settings}
    with subprocess.Popen(list(map(str, command)), cwd=home, env=environment, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def counts(samples: Path, home: Path) -> bool:
    """A file's figures are those of all the runs in it, and a denied call counts as failed."""
    labels = {
        name: tuple(map(int, rest)) for name, *rest in LABELLED.findall((samples / "SOURCES.md").read_text("utf-8"))
    }
    run(home, CRUMBS, "import", *(samples / name for name in labels))
    events: dict[str, list[Any]] = defaultdict(list)
    for path in home.glob(".crumbs/bundles/**/*.jsonl"):
        lines = [json.loads(line) for line in path.read_bytes().splitlines()]
        events[lines[0]["data"].get("transcript", "").rpartition("/transcripts/")[2]] += lines
    equal = 0
    for name, label in labels.items():
        found = (
            sum(event["kind"] == "tool.call" for event in events[name]),
            sum(event["kind"] == "tool.result" and event["status"] in ("error", "denied") for event in events[name]),
            len(
                {
                    event["data"]["path"]
                    for event in events[name]
                    if event["kind"] == "file.edit" and "via" not in event["data"]
                }
            ),
        )
        if events[name] and found == label:
            equal += 1
        else:
            print(f"{name}: {found}, labelled {label}")
    print(f"Calls, failures and edited files equal the labels in {equal} of {len(labels)} files")
    return equal == len(labels)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    options = parser.parse_args()
    samples = options.data.absolute() / "transcripts"
    with tempfile.TemporaryDirectory() as home:
        right = counts(samples, Path(home))
    sys.exit(not right)


if __name__ == "__main__":
    main()
