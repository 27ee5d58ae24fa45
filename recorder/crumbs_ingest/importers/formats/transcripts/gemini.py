"""Gemini CLI: one JSON document that is rewritten in place, or a log of changes to one."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from crumbs_core.model.draft import Status
from crumbs_ingest.importers.file import File, Refused
from crumbs_ingest.importers.formats.transcripts.edits import Edit, absolute, unified_diff, written
from crumbs_ingest.importers.formats.transcripts.records import DAMAGED, parse, records, skip_unknown
from crumbs_ingest.importers.formats.transcripts.run import Call, Run
from crumbs_ingest.importers.formats.transcripts.values import (
    Record,
    content_text,
    first_text,
    integer,
    mapping,
    mappings,
    seconds,
    text,
)

NAME = "gemini"
PATTERNS = ("tmp/*/chats/session-*.json*", "tmp/*/chats/*/*.json*")
RESUME = ("gemini", "--resume", "{}")

_EXIT = re.compile(
    r"(?:^|\n)Exit Code: (-?\d{1,10}|\(none\))((?:\n(?:Signal|Background PIDs|Process Group PGID):.*)*)\s*\Z"
)
_NO_EXIT = re.compile(r"(?:^|\n)(?:Signal: [1-9A-Z]|Command (?:was|moved|is running))")
_WORKSPACE = re.compile(r"Workspace Directories:\*\*\s+- (.+)|currently working in the directory: (.+)")
_STOPPED = re.compile(r"\W*(?:Response (?:stopped|truncated) |The session has reached the maximum number of turns)")
_STATUSES: dict[str, Status] = {"success": "ok", "error": "error", "cancelled": "denied"}


def home() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"


def opens(record: Record) -> bool:
    return "sessionId" in record and "projectHash" in record


def read(file: File) -> Iterator[Run]:
    if file.head.lstrip().split(b"\n", 1)[0].strip() == b"{":
        if not isinstance(document := parse(file.read()), dict):
            raise Refused("its JSON is broken or cut short; if Gemini CLI is writing it, import it again")
        about, history = _replay(file, [document])
    else:
        about, history = _replay(file, records(file))
    run = Run(NAME, text(about.get("sessionId")) or file.path.stem)
    run.title = text(about.get("summary"))
    run.at(seconds(about.get("startTime")))
    run.enter(_project(file.path, text(about.get("projectHash"))))
    if about.get("kind") == "subagent" and file.path.parent.parent.name == "chats":
        run.describe(subagent_of=file.path.parent.name)
    for key, message in history.items():
        run.at(seconds(message.get("timestamp")))
        kind, words = message.get("type"), content_text(message.get("content"))
        if kind == "gemini":
            _reply(run, key, message)
        elif kind == "user" and words.startswith("<session_context>"):
            run.enter(run.folder or ((found := _WORKSPACE.search(words)) and (found[1] or found[2]).strip()))
        elif kind == "user":
            if not any("functionResponse" in part for part in mappings(message.get("content"))):
                run.prompt(key, words)
        elif kind == "error" or (kind in ("info", "warning") and _STOPPED.match(words)):
            run.end_turn(key, "error", words)
        elif kind == "info" and words.startswith(("Request cancelled", "User cancelled")):
            run.end_turn(key, "interrupted")
        elif kind in ("info", "warning"):
            run.notice(key, words)
        elif kind == "$rewindTo":
            run.state(key, "rewind", {"messages": message.get("messages")})
        elif kind == DAMAGED:
            run.gap(message)
        else:
            skip_unknown(file, kind)
        if run.full:
            yield run
    yield run


def _replay(file: File, lines: Iterable[Record]) -> tuple[Record, dict[str, Record]]:
    """The header, and each message in its last version. Those that were rewound stay: what they did was done."""
    about: Record = {}
    history: dict[str, Record] = {}
    for number, line in enumerate(lines):
        messages = []
        if "$rewindTo" in line:
            order, target = list(history), text(line["$rewindTo"])
            undone = len(order) - order.index(target) if target in history else len(order)
            history[f"rewind to {target}"] = {"type": "$rewindTo", "messages": undone}
        elif isinstance(line.get("id"), str):
            messages = [line]
        elif "$set" in line or opens(line):
            fields = mapping(line.get("$set", line))
            about |= fields
            messages = mappings(fields.get("messages"))
        elif line.get("type") == DAMAGED:
            history[f"line {number}"] = line
        else:
            skip_unknown(file, line.get("type") or next(iter(line), "empty"))
        for message in messages:
            key = text(message.get("id")) or str((message.get("timestamp"), message.get("type")))
            earlier = history.get(key, {})
            history[key] = earlier | {name: value for name, value in message.items() if value}
            history[key]["timestamp"] = earlier.get("timestamp") or message.get("timestamp")
    return about, history


def _project(path: Path, digest: str) -> str | None:
    """The transcript has only a hash of its folder; files around it have the folder."""
    project = next((folder.parent for folder in path.absolute().parents[:2] if folder.name == "chats"), None)
    candidates = [os.getcwd()]
    if project:
        with suppress(OSError):
            candidates.append((project / ".project_root").read_text("utf-8", "replace").strip())
        with suppress(OSError):
            candidates += mapping(
                mapping(parse((project.parent.parent / "projects.json").read_bytes())).get("projects")
            )
    return next((folder for folder in candidates if sha256(os.fsencode(folder)).hexdigest() == digest), None)


def _reply(run: Run, key: str, message: Record) -> None:
    run.ask_model(key, text(message.get("model")), "google")
    for thought in mappings(message.get("thoughts")):
        run.think(f"{text(thought.get('subject'))}\n{text(thought.get('description'))}")
    if tokens := mapping(message.get("tokens")):
        output = (integer(tokens.get("output")) or 0) + (integer(tokens.get("thoughts")) or 0)
        run.spend(tokens.get("input"), output, tokens.get("cached"))
    content = message.get("content")
    run.say(key, content_text([part for part in mappings(content) if not part.get("thought")] or content))
    tools = {text(tool.get("id")) or f"{key}{n}": tool for n, tool in enumerate(mappings(message.get("toolCalls")))}
    calls = [run.call(name, text(tool.get("name")), tool.get("args")) for name, tool in tools.items()]
    for call, (name, tool) in zip(calls, tools.items(), strict=True):
        if status := _STATUSES.get(text(tool.get("status"))):
            run.at(seconds(tool.get("timestamp")))
            _result(run, name, call, tool, status)


def _result(run: Run, key: str, call: Call, tool: Record, status: Status) -> None:
    responses = [
        mapping(mapping(part.get("functionResponse")).get("response")) for part in mappings(tool.get("result"))
    ]
    output = "\n".join(filter(None, (first_text(response, "output", "error") for response in responses)))
    code = None
    if status == "ok" and any(response.get("error") for response in responses):
        status = "error"
    elif status == "ok" and call.command:  # "success" says only that the command was started
        if stated := _EXIT.search(output[-1000:]):
            code = None if stated[1] == "(none)" else int(stated[1])
        elif not _NO_EXIT.search(output[-200:]) and not output.startswith("Command was "):
            code = 0
        status = "ok" if code == 0 else "error" if code or "Signal: " in output[-200:] else "unknown"
    edits = _edits(call, mapping(tool.get("resultDisplay")), output) if status == "ok" else None
    run.result(key, status, output or text(tool.get("resultDisplay")), exit_code=code, edits=edits)


def _edits(call: Call, shown: Record, output: str) -> list[Edit]:
    """A replacement may be applied loosely, so the diff that was shown comes before the arguments."""
    edits = call.edits()
    if call.category != "edit" or not edits:
        return edits
    path = absolute(text(shown.get("filePath")) or edits[0].path, call.folder)
    if (named := re.search(r"file: (.+?)(?: \(\d+ replacements\))?\.(?:\s|$)", output[:5000])) and named[1].endswith(
        path
    ):
        path = named[1]
    if edits[0].whole_file:
        content = first_text(shown, "newContent") or edits[0].after or ""
        return [written(path, content, first_text(shown, "originalContent"), existed="overwrote" in output[:30])]
    return unified_diff(path, text(shown.get("fileDiff"))) or [edit._replace(path=path) for edit in edits]
