"""Small transcripts in the coding agents' own formats, saved where each agent keeps them under the scratch home."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from crumbs_ingest.importers.driver import Importer
from tests.support.stores import T0

FOLDER = "/srv/shop"


def run_id(number):
    return f"{number:08x}-1111-4222-8333-444444444444"


def imported(store, *paths):
    """Import in this process, and give each file's result."""
    return list(Importer(store).run(paths))


class Transcript:
    """Records are added a second apart. Methods that add some return the transcript."""

    def __init__(self, number, folder=FOLDER, at=T0):
        self.id, self.folder, self.now, self.records = run_id(number), str(folder), at, []

    def tick(self):
        self.now += 1
        return datetime.fromtimestamp(self.now, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def fresh(self, kind):
        return f"{kind}-{self.id[:8]}-{len(self.records)}"

    def add(self, record):
        self.records.append(record)
        return self

    def content(self):
        return "".join(json.dumps(record) + "\n" for record in self.records).encode()

    def save(self, path=None):
        path = Path(path or Path.home() / self.place())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.content())
        return path


class Claude(Transcript):
    branch = "main"
    agent = None

    def place(self):
        return f".claude/projects/shop/{self.id}{f'/subagents/agent-{self.agent}' if self.agent else ''}.jsonl"

    def chain(self, kind, **fields):
        parent = self.records[-1].get("uuid") if self.records else None
        about = {"sessionId": self.id, "cwd": self.folder, "gitBranch": self.branch, "version": "2.1.0"}
        side = {"isSidechain": True, "agentId": self.agent} if self.agent else {"isSidechain": False}
        place = {"uuid": self.fresh(self.agent or "u"), "parentUuid": parent, "timestamp": self.tick()}
        return self.add({"type": kind, **place, **about, **side, **fields})

    def prompt(self, words, **fields):
        return self.chain("user", message={"role": "user", "content": words}, **fields)

    def block(self, block, reply=None, tokens=5, stop=None):
        usage = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": tokens}
        message = {"id": reply or self.fresh("msg"), "model": "claude-x", "usage": usage, "stop_reason": stop}
        return self.chain("assistant", message={**message, "content": [block]})

    def say(self, words, **fields):
        return self.block({"type": "text", "text": words}, **{"stop": "end_turn", **fields})

    def tool(self, name, arguments, output="done", details=None, failed=False):
        key = self.fresh("toolu")
        self.block({"type": "tool_use", "id": key, "name": name, "input": arguments}, stop="tool_use")
        result = {"type": "tool_result", "tool_use_id": key, "content": output, "is_error": failed}
        return self.prompt([result], toolUseResult=details or {})

    def shell(self, command, output="", code=0):
        return self.tool(
            "Bash", {"command": command}, f"Exit code {code}\n{output}" if code else output, {}, bool(code)
        )

    def edit(self, path, old, new, original=None):
        arguments = {"file_path": f"{self.folder}/{path}", "old_string": old, "new_string": new}
        return self.tool("Edit", arguments, details={"originalFile": original})


class Codex(Transcript):
    def __init__(self, number, folder=FOLDER, at=T0, commit="a" * 40, **meta):
        super().__init__(number, folder, at)
        about = {"id": self.id, "timestamp": self.tick(), "cwd": self.folder, "model_provider": "openai"}
        self.line("session_meta", **about, git={"branch": "main", "commit_hash": commit}, **meta)

    def place(self):
        return f".codex/sessions/2026/03/02/rollout-2026-03-02T10-15-04-{self.id}.jsonl"

    def line(self, outer, **payload):
        return self.add({"timestamp": self.tick(), "type": outer, "payload": payload})

    def prompt(self, words):
        self.line("event_msg", type="task_started", turn_id=self.fresh("turn"))
        self.line("turn_context", cwd=self.folder, model="gpt-x")
        self.line("response_item", type="message", role="user", content=[{"type": "input_text", "text": words}])
        return self.line("event_msg", type="user_message", message=words)

    def say(self, words):
        self.line("event_msg", type="agent_message", message=words)
        self.line("response_item", type="message", role="assistant", content=[{"type": "output_text", "text": words}])
        return self.line("event_msg", type="task_complete", last_agent_message=words)

    def tool(self, name, arguments, output):
        key = self.fresh("call")
        if isinstance(arguments, str):
            self.line("response_item", type="custom_tool_call", name=name, call_id=key, input=arguments)
            return self.line("response_item", type="custom_tool_call_output", call_id=key, output=output)
        self.line("response_item", type="function_call", name=name, call_id=key, arguments=json.dumps(arguments))
        return self.line("response_item", type="function_call_output", call_id=key, output=output)

    def shell(self, command, output="", code=0):
        return self.tool("exec_command", {"cmd": command}, f"Process exited with code {code}\nOutput:\n{output}")

    def edit(self, path, old, new):
        return self.tool("apply_patch", patch(path, old, new), f"Success. Updated the following files:\nM {path}\n")


def patch(path, old, new):
    lines = [*(f"-{line}" for line in old.splitlines()), *(f"+{line}" for line in new.splitlines())]
    return "\n".join(["*** Begin Patch", f"*** Update File: {path}", "@@", *lines, "*** End Patch"])


class Gemini(Transcript):
    def __init__(self, number, folder=FOLDER, at=T0):
        super().__init__(number, folder, at)
        digest = sha256(self.folder.encode()).hexdigest()
        self.add({"sessionId": self.id, "projectHash": digest, "startTime": self.tick()})

    def place(self):
        return f".gemini/tmp/shop/chats/session-2026-03-02T10-15-{self.id[:8]}.jsonl"

    def save(self, path=None):
        path = super().save(path)
        (path.parent.parent / ".project_root").write_text(self.folder, encoding="utf-8")
        return path

    def message(self, kind, content, **fields):
        return self.add({"id": self.fresh("m"), "timestamp": self.tick(), "type": kind, "content": content, **fields})

    def prompt(self, words):
        return self.message("user", [{"text": words}])

    def say(self, words):
        return self.message("gemini", words, model="gemini-x", tokens={"input": 100, "output": 5})

    def tool(self, name, arguments, output="done", status="success"):
        """The message is written again once its call has ended."""
        result = [{"functionResponse": {"response": {"output": output}}}]
        call = {"id": self.fresh("c"), "name": name, "args": arguments, "status": status, "result": result}
        return self.say("").add({**self.records[-1], "toolCalls": [call]}).message("user", result)

    def shell(self, command, output="", code=0):
        return self.tool("run_shell_command", {"command": command}, output + f"\nExit Code: {code}" * bool(code))

    def edit(self, path, old, new):
        return self.tool("replace", {"file_path": path, "old_string": old, "new_string": new})


class Copilot(Transcript):
    agent = None

    def __init__(self, number, folder=FOLDER, at=T0):
        super().__init__(number, folder, at)
        context = {"cwd": self.folder, "branch": "main", "headCommit": "a" * 40}
        self.event("session.start", sessionId=self.id, context=context)

    def place(self):
        return f".copilot/session-state/{self.id}/events.jsonl"

    def event(self, kind, **data):
        side = {"agentId": self.agent} if self.agent else {}
        return self.add({"type": kind, "data": data, "id": self.fresh("e"), "timestamp": self.tick(), **side})

    def prompt(self, words):
        return self.event("user.message", content=words)

    def say(self, words, **fields):
        return self.event("assistant.message", content=words, model="gpt-x", outputTokens=5, **fields)

    def tool(self, name, arguments, **outcome):
        key = self.fresh("call")
        self.say("", toolRequests=[{"toolCallId": key, "name": name, "arguments": arguments}])
        self.event("tool.execution_start", toolCallId=key, toolName=name, arguments=arguments)
        return self.event("tool.execution_complete", toolCallId=key, **outcome)

    def shell(self, command, output="", code=0):
        result = {"content": f"{output}\n<exited with exit code {code}>"}
        return self.tool("bash", {"command": command}, success=True, result=result)

    def edit(self, path, old, new):
        return self.tool("edit", {"path": path, "old_str": old, "new_str": new}, success=True)


class Cursor(Transcript):
    def place(self):
        return f".cursor/projects/{self.folder.strip('/').replace('/', '-')}/agent-transcripts/{self.id}.jsonl"

    def block(self, role, **block):
        return self.add({"role": role, "message": {"content": [block]}})

    def prompt(self, words):
        return self.block("user", type="text", text=f"<user_query>\n{words}\n</user_query>")

    def say(self, words):
        return self.block("assistant", type="text", text=words)

    def shell(self, command, output="", code=0):
        return self.block("assistant", type="tool_use", name="Shell", input={"command": command})

    def edit(self, path, old, new):
        arguments = {"path": f"{self.folder}/{path}", "old_string": old, "new_string": new}
        return self.block("assistant", type="tool_use", name="StrReplace", input=arguments)


class OpenCode(Transcript):
    """Each record is a message with its one part."""

    SCHEMA = """
    CREATE TABLE IF NOT EXISTS session(id PRIMARY KEY, parent_id, directory, title, version, time_created);
    CREATE TABLE IF NOT EXISTS message(id PRIMARY KEY, session_id, time_created, data);
    CREATE TABLE IF NOT EXISTS part(id PRIMARY KEY, message_id, session_id, data);
    """

    def __init__(self, number, folder=FOLDER, at=T0, parent=None):
        super().__init__(number, folder, at)
        self.id = f"ses_{number:04x}a1b2c3d4ffeQx7Lm2ZpR9vKw4T"
        self.row = (self.id, parent, self.folder, "New session - today", "1.2.0", int(at * 1000))

    def message(self, role, part, **fields):
        self.tick()
        times = {"created": int(self.now * 1000), "completed": int(self.now * 1000)}
        info = {"id": self.fresh("msg"), "role": role, "time": times, **fields}
        return self.add({"info": info, "parts": [{"id": self.fresh("prt"), **part}]})

    def prompt(self, words):
        return self.message("user", {"type": "text", "text": words})

    def say(self, words):
        tokens = {"input": 100, "output": 5}
        return self.message("assistant", {"type": "text", "text": words}, modelID="x", finish="stop", tokens=tokens)

    def tool(self, name, arguments, **state):
        state = {"status": "completed", "input": arguments, **state}
        return self.message("assistant", {"type": "tool", "tool": name, "state": state}, modelID="x")

    def shell(self, command, output="", code=0):
        return self.tool("bash", {"command": command}, output=output, metadata={"exit": code})

    def edit(self, path, old, new):
        return self.tool("edit", {"filePath": path, "oldString": old, "newString": new})

    def save(self, path=None):
        path = Path(path or Path.home() / ".local/share/opencode/opencode.db")
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as database, database:
            database.executescript(self.SCHEMA)
            database.execute("REPLACE INTO session VALUES(?, ?, ?, ?, ?, ?)", self.row)
            for record in self.records:
                info, (part,) = record["info"], record["parts"]
                row = (info["id"], self.id, info["time"]["created"], json.dumps(info))
                database.execute("REPLACE INTO message VALUES(?, ?, ?, ?)", row)
                row = (part["id"], info["id"], self.id, json.dumps(part))
                database.execute("REPLACE INTO part VALUES(?, ?, ?, ?)", row)
        return path


VENDORS = {
    "claude": Claude,
    "codex": Codex,
    "gemini": Gemini,
    "copilot": Copilot,
    "opencode": OpenCode,
    "cursor": Cursor,
}


def rename(transcript):
    """A turn with a failing test, an edit and a passing test."""
    transcript.prompt("Rename WINDOW").shell("pytest", "1 failed", 1)
    transcript.edit("limits.py", "WINDOW = 60\n", "WINDOW_SECONDS = 60\n")
    return transcript.shell("pytest", "1 passed").say("Renamed.")
