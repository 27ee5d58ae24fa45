"""An app's scenarios, and finding the apps of a set."""

import importlib
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .facts import Fact
from .run import Run

KINDS = {
    "nulled": "a value nulled or dropped by an earlier request",
    "gone": "a row that an earlier request deleted",
    "lied": "a success whose write matched no row or was rolled back",
    "lost-update": "another request's write between this one's read and write",
    "stale-cache": "a reply with a value that the database has since changed",
    "twice": "an identical earlier request, or a retry loop",
    "third-party": "a changed reply shape, an error or a timeout",
    "format": "an input in another format, in this request or an earlier one",
    "setting": "a flag or setting that differs from all passing runs",
    "scale": "a query per item, or an input far larger than usual",
    "crash": "odd input, seen in a local variable or a chained exception",
    "regression": "a commit to code that ran",
}

Script = Callable[[Run], None]


@dataclass(frozen=True)
class Bug:
    kind: str
    symptom: Sequence[Fact]
    cause: Sequence[Fact]
    innocent: Sequence[Fact]


@dataclass(frozen=True)
class Scenario:
    script: Script
    bug: Bug | None

    @property
    def name(self) -> str:
        return f"{self.bug.kind if self.bug else 'healthy'}/{self.script.__name__}"


@dataclass
class Suite:
    """One app. `serve` (with `{port}`) and `setup` (run once, unrecorded) are arguments to `program`."""

    serve: str
    setup: str = ""
    program: str = sys.executable
    scenarios: list[Scenario] = field(default_factory=list)

    def bug(
        self, kind: str, *, symptom: Sequence[Fact], cause: Sequence[Fact], innocent: Sequence[Fact] = ()
    ) -> Callable[[Script], None]:
        """Register a scenario that sends one buggy request."""
        if kind not in KINDS:
            raise ValueError(f"unknown kind {kind!r}: choose from {', '.join(KINDS)}")
        if not symptom or not cause:
            raise ValueError("a bug needs at least one fact for its symptom and one for its cause")
        return lambda script: self.scenarios.append(Scenario(script, Bug(kind, symptom, cause, innocent)))

    def healthy(self, script: Script) -> None:
        """Register a scenario with no bug in it."""
        self.scenarios.append(Scenario(script, None))


def folder_of(set_name: str) -> Path:
    return Path(__file__).parent / set_name


def load(set_name: str) -> dict[str, Suite]:
    """The suites of a set, by the name of their app."""
    apps = sorted(path.parent.name for path in folder_of(set_name).glob("*/scenarios.py"))
    return {app: importlib.import_module(f"{__package__}.{set_name}.{app}.scenarios").suite for app in apps}
