"""Checks the transcript importers against labelled samples, and times an import beside agentsview.

    python -m benchmarks.transcripts --data DIR [--copies 20] [--agentsview PROGRAM]

DIR holds `transcripts/`, with a folder per vendor and a `SOURCES.md` whose table ends in `calls / failed / edited`.
Times are CPU time with all child processes. Everything runs under a scratch home folder.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

CRUMBS = str(Path(sys.executable).with_name("crumbs"))
LABELLED = re.compile(r"^\| `([^`]+)` \|.*\| (\d+) / (\d+) / (\d+) \|$", re.MULTILINE)
# The first group of a UUID, which a Gemini file's name repeats, and the ids of calls, replies and subagents.
IDS = re.compile(r"\b[0-9a-f]{8}(?=-[0-9a-f]{4}-|\.json)|\b(?:toolu|msg|req|call)_\w{16,}|\ba[0-9a-f]{16}\b")
# A line that is no part of a patch's frame or an output's header.
PROSE = re.compile(r"^(?!\*\*\* |@@|Exit [Cc]ode|Process |Output:|Wall time|Chunk ID).{12,}$", re.MULTILINE)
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


def variant(value: Any, copy: int, key: str = "") -> Any:
    """A record under new ids, with a word added to every line of its texts, so that no cache serves two copies."""
    if isinstance(value, dict):
        return {name: variant(item, copy, name) for name, item in value.items()}
    if isinstance(value, list):
        return [variant(item, copy, key) for item in value]
    if not isinstance(value, str):
        return value
    if key in ("arguments", "output") and value.startswith("{"):
        with suppress(ValueError):
            return json.dumps(variant(json.loads(value), copy))
    value = renamed(value, copy)
    return PROSE.sub(rf"\g<0> c{copy}", value) if " " in value else value


def renamed(text: str, copy: int) -> str:
    return IDS.sub(lambda found: f"{found[0][:-2]}{copy:02x}", text)


def library(samples: Path, home: Path, copies: int) -> list[Path]:
    """Copies of the samples in the vendors' own folders."""
    paths = []
    for copy, (vendor, folder) in product(range(copies), FOLDERS.items()):
        for sample in sorted((samples / vendor).rglob("*.json*")):
            paths.append(
                path := home / folder.format(copy + 1) / renamed(str(sample.relative_to(samples / vendor)), copy)
            )
            path.parent.mkdir(parents=True, exist_ok=True)
            records = sample.read_bytes().splitlines() if sample.suffix == ".jsonl" else [sample.read_bytes()]
            lines = (
                json.dumps(variant(json.loads(record), copy), ensure_ascii=False, separators=(",", ":"))
                for record in records
            )
            path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return paths


def speed(samples: Path, home: Path, copies: int, agentsview: str | None) -> None:
    paths = library(samples, home, copies)
    print(f"{len(paths)} files, {sum(path.stat().st_size for path in paths) / 1e6:.0f} MB")
    steps = {
        "import": (CRUMBS, "import", "--agents"),
        "first search": (CRUMBS, "search", "session"),
        "first list": (CRUMBS, "list"),
        "import, nothing changed": (CRUMBS, "import", "--agents"),
    }
    if agentsview:
        steps |= {"agentsview's first sync": (agentsview, "sync"), "agentsview, nothing changed": (agentsview, "sync")}
    seconds = {}
    for name, command in steps.items():
        seconds[name], megabytes = run(home, *command)
        print(f"{name:30} {seconds[name]:6.1f} s {megabytes:5} MB")
    if agentsview:
        ratio = (seconds["import"] + seconds["first search"] + seconds["first list"]) / seconds[
            "agentsview's first sync"
        ]
        print(f"Import, first search and first list take {ratio:.2f} times the CPU of agentsview's first sync")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--copies", type=int, default=20, help="of the samples, for the timing; 0 skips it")
    parser.add_argument("--agentsview", default=shutil.which("agentsview"), help="the peer's program")
    options = parser.parse_args()
    samples = options.data.absolute() / "transcripts"
    with tempfile.TemporaryDirectory() as home:
        right = counts(samples, Path(home))
    if options.copies:
        with tempfile.TemporaryDirectory() as home:
            speed(samples, Path(home), options.copies, options.agentsview)
    sys.exit(not right)


if __name__ == "__main__":
    main()
