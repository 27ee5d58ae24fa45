"""Scripted stand-ins for two coding agents. They really edit and test, and write the vendors' transcript formats."""

import json
import subprocess
import sys
import uuid
from datetime import UTC, datetime


class Agent:
    def __init__(self, project, home):
        self.id, self.project = str(uuid.uuid4()), project
        self.transcript = home / self.PLACE.format(self.id)
        self.transcript.parent.mkdir(parents=True, exist_ok=True)

    def write(self, **record):
        with self.transcript.open("a", encoding="utf-8") as file:
            print(json.dumps({"timestamp": datetime.now(UTC).isoformat(), **record}), file=file)

    def edit(self, name, old, new):
        file = self.project / name
        file.write_text(file.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
        self.edited(name, old, new)

    def test(self):
        done = subprocess.run([sys.executable, "-Bm", "unittest"], cwd=self.project, capture_output=True, text=True)
        self.ran("python -m unittest", done.stderr, done.returncode)


class ClaudeCode(Agent):
    PLACE = ".claude/projects/api/{}.jsonl"
    last = None

    def message(self, role, block, **fields):
        parent, self.last = self.last, str(uuid.uuid4())
        message = {"id": self.last, "role": role, "content": [block], **fields}
        about = {"sessionId": self.id, "cwd": str(self.project), "gitBranch": "main"}
        self.write(type=role, uuid=self.last, parentUuid=parent, message=message, **about)

    def prompt(self, text):
        self.message("user", {"type": "text", "text": text})

    def say(self, text):
        self.message("assistant", {"type": "text", "text": text}, stop_reason="end_turn")

    def tool(self, name, arguments, output, failed=False):
        call = str(uuid.uuid4())
        self.message("assistant", {"type": "tool_use", "id": call, "name": name, "input": arguments})
        self.message("user", {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed})

    def edited(self, name, old, new):
        self.tool("Edit", {"file_path": str(self.project / name), "old_string": old, "new_string": new}, "Updated.")

    def ran(self, command, output, code):
        self.tool("Bash", {"command": command}, f"Exit code {code}\n{output}" if code else output, bool(code))


class Codex(Agent):
    PLACE = ".codex/sessions/2026/03/02/rollout-2026-03-02T10-15-04-{}.jsonl"

    def prompt(self, text):
        self.write(type="session_meta", payload={"id": self.id, "cwd": str(self.project), "git": {"branch": "main"}})
        self.write(type="event_msg", payload={"type": "user_message", "message": text})

    def item(self, **payload):
        self.write(type="response_item", payload=payload)

    def say(self, text):
        self.item(type="message", role="assistant", content=[{"type": "output_text", "text": text}])
        self.write(type="event_msg", payload={"type": "task_complete"})

    def tool(self, name, arguments, output):
        call = str(uuid.uuid4())
        self.item(type="function_call", name=name, call_id=call, arguments=json.dumps(arguments))
        self.item(type="function_call_output", call_id=call, output=output)

    def edited(self, name, old, new):
        patch = f"*** Begin Patch\n*** Update File: {name}\n@@\n-{old}\n+{new}\n*** End Patch"
        self.tool("apply_patch", {"input": patch}, f"Success. Updated the following files:\nM {name}\n")

    def ran(self, command, output, code):
        self.tool("exec_command", {"cmd": command}, f"Process exited with code {code}\nOutput:\n{output}")
