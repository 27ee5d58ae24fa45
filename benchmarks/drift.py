"""Measures drift on simulated histories of an agent, and on faults injected into a system of services.

    python -m benchmarks.drift [--histories 500] [--data DIR]

Simulated runs go straight to the analysis, since a store for each history would only add time. DIR holds
`nezha-trainticket/`, whose tables are turned into OTLP and go through `crumbs import` and `crumbs drift`.
"""

import argparse
import csv
import gzip
import json
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.kinds import parse_event
from crumbs_core.model.times import format_time, parse_time
from crumbs_mcp._drift.changes import DriftChange, report_change
from crumbs_mcp._drift.profile import Profile
from crumbs_mcp._drift.ranking import rank
from crumbs_mcp._drift.shifts import find_shifts
from crumbs_mcp._drift.windows import Population, Sample, profile_of
from crumbs_mcp._drift.wording import feature_name

CRUMBS = str(Path(sys.executable).with_name("crumbs"))
BASELINE, POOL = 200, 10_000
OTHER_TOOLS = {"lookup_order": 0.95, "search_faq": 0.5, "track_parcel": 0.3, "refund": 0.2, "send_email": 0.1}


class Habits(NamedTuple):
    """How the simulated agent behaves: the share of runs that check the policy, and that fall into a retry loop."""

    checks: float = 0.9
    loops: float = 0.0
    reply_length: int = 300


class Scenario(NamedTuple):
    title: str
    before: Habits
    after: Habits
    feature: str | None = None
    """The change that must be named. Without one, any change is a false alarm."""
    recent: int = 50
    others: int = 0
    """How many more agents are checked at the same time. Their habits stay as they were."""


TOOL = "use of tool check_policy"
SCENARIOS = [
    Scenario("nothing", Habits(), Habits()),
    Scenario("nothing, and 5% of runs have retry loops", Habits(loops=0.05), Habits(loops=0.05)),
    Scenario("nothing, in five agents at once", Habits(), Habits(), others=4),
    Scenario("a tool's use falls from 90% to 60%", Habits(), Habits(0.6), TOOL),
    Scenario("the same, with retry loops", Habits(loops=0.05), Habits(0.6, 0.05), TOOL),
    Scenario("the same, with 20 recent runs", Habits(), Habits(0.6), TOOL, recent=20),
    Scenario("the same, in one of five agents", Habits(), Habits(0.6), TOOL, others=4),
    Scenario("a tool's use falls from 90% to 75%", Habits(), Habits(0.75), TOOL),
    Scenario("replies double in length", Habits(), Habits(reply_length=600), "reply length"),
]


def steps(habits: Habits, dice: random.Random) -> Iterator[dict[str, Any]]:
    """One run of a support agent, in which every choice, outcome, size and time varies."""
    tools = [tool for tool, share in (OTHER_TOOLS | {"check_policy": habits.checks}).items() if dice.random() < share]
    retries = [dice.choice(tools)] * dice.randint(10, 60) if tools and dice.random() < habits.loops else []
    yield {"kind": "span", "name": "ticket", "data": {"agent": "bot"}, "status": "ok"}
    for turn, tool in enumerate([*retries, *tools], 1):
        usage = {"input_tokens": turn * dice.randint(200, 600), "output_tokens": dice.randint(10, 90)}
        yield {"kind": "llm.call", "name": "small-1", "data": usage, "duration_ms": dice.lognormvariate(6.5, 0.5)}
        yield {"kind": "tool.call", "name": tool, "duration_ms": dice.lognormvariate(4, 0.8)}
        status = "error" if turn <= len(retries) or dice.random() < 0.03 else "ok"
        output = {"found": dice.choice([["a"], ["a"], []]), "note": dice.choice(["late", None])}
        yield {"kind": "tool.result", "name": tool, "data": {"output": output}, "status": status}
    if "refund" in tools:
        yield {"kind": "decision", "name": "approval", "data": {"outcome": dice.choice(["yes", "yes", "no"])}}
    if dice.random() < 0.08:
        yield {"kind": "decision", "name": "escalation", "data": {"outcome": "escalated"}}
    opening = dice.choices(["Here it is. ", "- First\n", "I can't help with that. "], [75, 20, 5])[0]
    text = opening + "x" * int(habits.reply_length * dice.lognormvariate(0, 0.5))
    yield {"kind": "message", "name": "assistant", "data": {"text": text}}


def pool(habits: Habits, dice: random.Random) -> list[Profile]:
    bundles = (
        Bundle(
            "run",
            (parse_event(step | {"seq": n, "ts": format_time(0)}) for n, step in enumerate(steps(habits, dice), 1)),
        )
        for _ in range(POOL)
    )
    return [profile for bundle in bundles if (profile := profile_of(bundle))]


def history(agents: list[list[Profile]]) -> list[DriftChange]:
    """Run N of each agent begins N seconds after the epoch."""
    dated = [[Profile(str(n), n, run.scopes, run.flags, run.numbers) for n, run in enumerate(runs)] for runs in agents]
    shifts = find_shifts([Population(None, Sample(runs[:BASELINE]), Sample(runs[BASELINE:])) for runs in dated], 0.05)
    return [report_change(change, feature_name(change)) for change in rank(shifts.found, dated[0][BASELINE:])]


def simulate(histories: int) -> None:
    dice = random.Random(1)
    pools = {habits: pool(habits, dice) for habits in dict.fromkeys(h for s in SCENARIOS for h in (s.before, s.after))}
    print("| What happened | Alarms | Named | Median error of the onset | Onset within its range |")
    print("|---|---|---|---|---|")
    for title, before, after, feature, recent, others in SCENARIOS:
        habits = [after, *[before] * others]
        results = [
            history([dice.choices(pools[before], k=BASELINE) + dice.choices(pools[now], k=recent) for now in habits])
            for _ in range(histories)
        ]
        row = [title, f"{fmean(map(bool, results)):.1%}", "", "", ""]
        if named := [change for changes in results for change in changes if change.feature == feature]:
            ranges = [tuple(map(parse_time, change.onset_range or ())) for change in named]
            row[2:] = (
                f"{len(named) / histories:.1%}",
                f"{median(abs(parse_time(change.since or '') - BASELINE) for change in named):g} runs",
                f"{fmean(first <= BASELINE <= last for first, last in ranges):.0%}",
            )
        print("|", " | ".join(row), "|", flush=True)


def table(path: Path) -> list[dict[str, str]]:
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def as_otlp(minute: Path, folder: Path) -> str:
    """Write a minute's spans and logs as they are, a log's whole line as its body. Returns the minute as a window."""
    spans, logs = defaultdict(list), defaultdict(list)
    for row in (rows := table(minute / "trace.csv.gz")):
        span = {"traceId": row["TraceID"], "spanId": row["SpanID"], "name": row["OperationName"]}
        span |= {"startTimeUnixNano": row["StartTimeUnixNano"], "endTimeUnixNano": row["EndTimeUnixNano"]}
        spans[row["PodName"]].append(span | {"parentSpanId": row["ParentID"].replace("root", "")})
    traces = {row["TraceID"] for row in rows}
    for row in table(minute / "log.csv.gz"):
        if row["TraceID"] in traces and row["TimeUnixNano"].isdecimal():
            line = json.JSONDecoder().raw_decode(row["Log"])[0]["log"]  # a few cells run on into the next
            record = {"traceId": row["TraceID"], "spanId": row["SpanID"], "timeUnixNano": row["TimeUnixNano"]}
            logs[row["PodName"]].append(record | {"severityText": line.split()[1], "body": {"stringValue": line}})
    for signal, key, pods in (("Spans", "spans", spans), ("Logs", "logRecords", logs)):
        groups = [{"resource": _resource(pod), f"scope{signal}": [{key: held}]} for pod, held in pods.items()]
        (folder / f"{minute.name}-{key}.json").write_text(json.dumps({f"resource{signal}": groups}), encoding="utf-8")
    starts = [int(row["StartTimeUnixNano"]) / 1e9 for row in rows]
    return f"{format_time(min(starts) - 60)}..{format_time(max(starts) + 1)}"


def _resource(pod: str) -> dict[str, Any]:
    return {"attributes": [{"key": "service.name", "value": {"stringValue": pod.rsplit("-", 2)[0]}}]}


def localise(data: Path, folder: Path) -> None:
    """A service's place is that of its first change, among the services that have one."""
    cases = [json.loads(line) for line in (data / "labels.jsonl").read_text(encoding="utf-8").splitlines()]
    (files := folder / "otlp").mkdir()
    windows = {minute: as_otlp(data / minute, files) for minute in {c[key] for c in cases for key in ("dir", "normal")}}
    crumbs = [CRUMBS, "--dir", str(folder / "store")]
    subprocess.run([*crumbs, "import", files], check=True, stdout=subprocess.DEVNULL)
    places = defaultdict(list)
    for case in cases:
        command = [*crumbs, "drift", "--json", "--baseline", windows[case["normal"]], "--recent", windows[case["dir"]]]
        changes = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)["changes"]
        services = list(dict.fromkeys(change["service"] for change in changes))
        for fault in (case["fault"], "all"):
            places[fault].append((services[:1] == [case["service"]], case["service"] in services[:3]))
    print("\n| Fault | Cases | First | In the top three |\n|---|---|---|---|")
    for fault, found in sorted(places.items(), key=lambda item: len(item[1])):
        shares = (f"{sum(hits)} ({fmean(hits):.0%})" for hits in zip(*found, strict=True))
        print(f"| {fault} | {len(found)} | {' | '.join(shares)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--histories", type=int, default=500, help="for each scenario; 0 skips the simulation")
    parser.add_argument("--data", type=Path)
    arguments = parser.parse_args()
    if arguments.histories:
        simulate(arguments.histories)
    if arguments.data:
        with tempfile.TemporaryDirectory() as folder:
            localise(arguments.data / "nezha-trainticket", Path(folder))


if __name__ == "__main__":
    main()
