"""Running a set's scenarios under each tool, and the manifest that lets them be scored later."""

import contextlib
import json
import shlex
import subprocess
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from . import repository
from .partner import Partner
from .run import Case, Run
from .server import Server, environment
from .suite import Scenario, Suite, folder_of, load
from .tools import TOOLS, Tool

MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Recording:
    """The cases by tool and app. Each pair has the folder `root/TOOL/APP`."""

    root: Path
    set_name: str
    cases: dict[str, dict[str, list[Case]]]

    def save(self) -> None:
        manifest = {"set": self.set_name, "cases": self.cases}
        (self.root / MANIFEST).write_text(json.dumps(manifest, default=asdict, indent=1), encoding="utf-8")

    @classmethod
    def open(cls, root: Path) -> "Recording":
        manifest = json.loads((root / MANIFEST).read_text(encoding="utf-8"))
        cases = {
            tool: {app: [Case(**case) for case in cases] for app, cases in apps.items()}
            for tool, apps in manifest["cases"].items()
        }
        return cls(root, manifest["set"], cases)


def record(root: Path, set_name: str, tools: list[str], only: str) -> Recording:
    recording = Recording(root, set_name, {tool: {} for tool in tools})
    for app, suite in load(set_name).items():
        scenarios = [scenario for scenario in suite.scenarios if only in f"{app}/{scenario.name}"]
        for tool in tools if scenarios else []:
            started = time.monotonic()
            source = folder_of(set_name) / app / "app"
            recording.cases[tool][app] = _drive(source, suite, scenarios, TOOLS[tool], root / tool / app)
            print(f"ran {app} under {tool} in {time.monotonic() - started:.0f} s", file=sys.stderr)
    recording.save()
    return recording


def _bytecode_cache(root: Path) -> dict[str, str]:
    """Compiling the frameworks again at each start would take most of the run."""
    return {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(root / "bytecode")}


def _drive(source: Path, suite: Suite, scenarios: list[Scenario], tool: Tool, folder: Path) -> list[Case]:
    checkout = folder / "repository"
    repository.create(source, checkout)
    attachment = tool.attach(folder)
    if attachment.output:
        attachment.output.touch()
    with contextlib.ExitStack() as stack:
        partner = stack.enter_context(contextlib.closing(Partner()))
        variables = {"PARTNER_URL": partner.url, **_bytecode_cache(folder.parent.parent)}
        if suite.setup:
            setup = [suite.program, *shlex.split(suite.setup)]
            subprocess.run(setup, cwd=checkout, env=environment(**variables), check=True, stdout=subprocess.DEVNULL)
        command = [*attachment.prefix, suite.program, *shlex.split(suite.serve)]
        server = Server(command, checkout, folder / "stderr.log", variables | attachment.variables)
        stack.callback(server.stop)
        server.start()
        run = Run(server, partner, attachment.output)
        for scenario in scenarios:
            run.scenario = scenario.name
            scenario.script(run)
            sent = sum(case.buggy for case in run.cases if case.scenario == scenario.name)
            if sent != (1 if scenario.bug else 0):
                raise AssertionError(f"{scenario.name} sent {sent} buggy requests")
    return run.cases
