"""The tools that are compared: how each is attached to an app, and what it says of a request."""

import contextlib
import os
import re
import sysconfig
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from .run import Case

BUDGET = 2000


@dataclass(frozen=True)
class Attachment:
    """What goes before the app's command and into its environment, and the file that the tool then writes to."""

    prefix: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    output: Path | None = None


@dataclass(frozen=True)
class Answer:
    text: str
    alarm: bool


@dataclass(frozen=True)
class Tool:
    """Both functions take the folder of one app's run under this tool."""

    title: str
    attach: Callable[[Path], Attachment]
    answer: Callable[[Path, Case], Answer]


def _attach_crumbs(folder: Path) -> Attachment:
    crumbs = Path(sysconfig.get_path("scripts")) / "crumbs"
    return Attachment([str(crumbs), "run", "--"], {"CRUMBS_DIR": str(folder / "store")})


def _summary(folder: Path, case: Case) -> Answer:
    from crumbs_mcp import Library

    store = folder / "store"
    deadline = time.monotonic() + 10  # the recorder's helper may outlive the app
    while not any(store.glob(f"bundles/**/{case.trace_id}.jsonl")):
        if time.monotonic() > deadline:
            raise RuntimeError(f"{case.scenario}: {case.request} left no bundle {case.trace_id} in {store}")
        time.sleep(0.2)
    os.environ.pop("CLAUDE_PROJECT_DIR", None)  # it would stand in for the app's repository
    with contextlib.chdir(folder / "repository"):
        summary = Library(store).summary(case.trace_id, max_tokens=BUDGET)
    return Answer(summary.text, bool(summary.findings))


def _traceback(folder: Path, case: Case) -> Answer:
    found = re.search(r"^.*Traceback \(most recent call last\):[\s\S]*", case.output, re.MULTILINE)
    lines = found[0].splitlines() if found else []
    return Answer("\n".join(line for line in lines if " HTTP/1.1" not in line), bool(found))  # less the access log


def _attach_sentry(folder: Path) -> Attachment:
    events = folder / "events.jsonl"
    site = Path(__file__).parent / "sentry_site"
    return Attachment(variables={"PYTHONPATH": str(site), "EVENTS_FILE": str(events)}, output=events)


def _sentry_event(folder: Path, case: Case) -> Answer:
    return Answer(case.output, bool(case.output))


TOOLS = {
    "crumbs": Tool("Crumbs summary", _attach_crumbs, _summary),
    "traceback": Tool("Traceback", lambda folder: Attachment(output=folder / "stderr.log"), _traceback),
    "sentry": Tool("sentry-sdk event", _attach_sentry, _sentry_event),
}
