"""Runs the programs in `apps` with and without the recorder, and reads what was recorded."""

import json
import subprocess
from functools import cached_property
from pathlib import Path

from tests.support.node import node_environment, run_node
from tests.support.npm import copy_project

APPS = Path(__file__).with_name("apps")


class Run:
    """A program that has run under the recorder. It writes its results to `output.jsonl`."""

    def __init__(self, folders, program, *arguments, plan=None, env=None):
        self.folder = copy_project(APPS, folders.mktemp("node") / "app")
        self.program = program
        (self.folder / "plan.json").write_text(json.dumps(plan), encoding="utf-8")
        self.recording = run_node(self.folder, "node", program, *arguments, env=env)
        self.store = self.recording.store
        self.output = self._read_output()

    def assert_same_without_recorder(self, *arguments):
        subprocess.run(
            ["node", self.program, *arguments], cwd=self.folder, env=node_environment(self.folder), check=True
        )
        bare = self._read_output()
        for place, (line, other) in enumerate(zip(bare, self.output, strict=False)):
            assert other == line, f"line {place + 1}\nwith:    {other}\nwithout: {line}"
        assert len(self.output) == len(bare) > 0

    @cached_property
    def queries(self):
        """The `data` of the statements, each with its `id`, `status` and `images`."""
        events = sorted(self.recording.events(), key=lambda event: event["seq"])
        rows = {}
        for row in (event for event in events if event["kind"] == "db.row"):
            rows.setdefault(row["parent"], []).append(row["data"])
        found = [
            {**event["data"], "id": event["id"], "status": event["status"], "changes": rows.get(event["id"], [])}
            for event in events
            if event["kind"] == "db.query"
        ]
        return [{**query, "images": [(row["before"], row["after"]) for row in query["changes"]]} for query in found]

    def line(self, mark):
        """The line that ends with the comment `// mark`, as `caller` names it."""
        lines = (self.folder / self.program).read_text(encoding="utf-8").split("\n")
        [number] = [number for number, line in enumerate(lines, 1) if line.endswith(f"// {mark}")]
        return f"{self.program}:{number}"

    def all_at(self, mark):
        line = self.line(mark)
        return [query for query in self.queries if query.get("caller") == line]

    def at(self, mark):
        [query] = self.all_at(mark)
        return query

    def undoing(self, write):
        """The rollback that names a write, or None."""
        return next((query for query in self.queries if write["id"] in query.get("rolled_back", ())), None)

    def _read_output(self):
        path = self.folder / "output.jsonl"
        lines = path.read_text(encoding="utf-8").splitlines()
        path.unlink()
        return [json.loads(line) for line in lines]
