"""Gemini CLI: one JSON document that is rewritten in place, or a log of changes to one."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from crumbs_core.model.draft import Status
from crumbs_core.model.event import mapping_of, mappings_of, text_of
from crumbs_ingest.importers.file import File, Refused
from crumbs_ingest.importers.formats.transcripts.builder import PendingCall, RunBuilder
from crumbs_ingest.importers.formats.transcripts.edits import Edit, absolute, diff_edits, whole_file_edit
from crumbs_ingest.importers.formats.transcripts.records import DAMAGED, parse, records, skip_unknown
from crumbs_ingest.importers.formats.transcripts.values import (
    Record,
    content_text,
    first_text,
    integer_of,
    parse_timestamp,
)

NAME = "gemini"
PATTERNS = ["tmp/*/chats/session-*.json*", "tmp/*/chats/*/*.json*"]
RESUME = ["gemini", "--resume", "{}"]

_EXIT = re.compile(
    r"(?:^|\n)Exit Code: (-?\d{1,10}|\(none\))((?:\n(?:Signal|Background PIDs|Process Group PGID):.*)*)\s*\Z"
)
_NO_EXIT = re.compile(r"(?:^|\n)(?:Signal: [1-9A-Z]|Command (?:was|moved|is running))")
_WORKSPACE = re.compile(r"Workspace Directories:\*\*\s+- (.+)|currently working in the directory: (.+)")
_STOPPED = re.compile(r"\W*(?:Response (?:stopped|truncated) |The session has reached the maximum number of turns)")
_STATUSES: dict[str, Status] = {"success": "ok", "error": "error", "cancelled": "denied"}


def home() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"


def is_own_record(record: Record) -> bool:
    return "sessionId" in record and "projectHash" in record


def read(file: File) -> Iterator[RunBuilder]:
    if file.head.lstrip().split(b"\n", 1)[0].strip() == b"{":
        if not isinstance(document := parse(file.read()), dict):
            raise Refused("its JSON is broken or cut short; if Gemini CLI is writing it, import it again")
        header, history = _final_state(file, [document])
    else:
        header, history = _final_state(file, records(file))
    run = RunBuilder(NAME, text_of(header.get("sessionId")) or file.path.stem)
    run.title = text_of(header.get("summary"))
    run.set_time(parse_timestamp(header.get("startTime")))
    run.set_folder(_project(file.path, text_of(header.get("projectHash"))))
    if header.get("kind") == "subagent" and file.path.parent.parent.name == "chats":
        run.set_metadata(subagent_of=file.path.parent.name)
    for key, message in history.items():
        run.set_time(parse_timestamp(message.get("timestamp")))
        kind, text = message.get("type"), content_text(message.get("content"))
        if kind == "gemini":
            _reply(run, key, message)
        elif kind == "user" and text.startswith("<session_context>"):
            if not run.folder and (workspace := _WORKSPACE.search(text)):
                run.set_folder((workspace[1] or workspace[2]).strip())
        elif kind == "user":
            if not any("functionResponse" in part for part in mappings_of(message.get("content"))):
                run.add_prompt(key, text)
        elif kind == "error" or (kind in ("info", "warning") and _STOPPED.match(text)):
            run.end_turn(key, "error", text)
        elif kind == "info" and text.startswith(("Request cancelled", "User cancelled")):
            run.end_turn(key, "interrupted")
        elif kind in ("info", "warning"):
            run.add_notice(key, text)
        elif kind == "$rewindTo":
            run.add_state(key, "rewind", {"messages": message.get("messages")})
        elif kind == DAMAGED:
            run.add_gap(message)
        else:
            skip_unknown(file, kind)
        if run.is_full:
            yield run
    yield run


def _final_state(file: File, lines: Iterable[Record]) -> tuple[Record, dict[str, Record]]:
    """Return the header, and each message in its last version. Rewound messages stay, as their edits did happen."""
    header: Record = {}
    history: dict[str, Record] = {}
    for number, line in enumerate(lines):
        messages = []
        if "$rewindTo" in line:
            order, target = list(history), text_of(line["$rewindTo"])
            undone = len(order) - order.index(target) if target in history else len(order)
            history[f"rewind to {target}"] = {"type": "$rewindTo", "messages": undone}
        elif isinstance(line.get("id"), str):
            messages = [line]
        elif "$set" in line or is_own_record(line):
            fields = mapping_of(line.get("$set", line))
            header |= fields
            messages = mappings_of(fields.get("messages"))
        elif line.get("type") == DAMAGED:
            history[f"line {number}"] = line
        else:
            skip_unknown(file, line.get("type") or next(iter(line), "empty"))
        for message in messages:
            key = text_of(message.get("id")) or str((message.get("timestamp"), message.get("type")))
            earlier = history.get(key, {})
            history[key] = earlier | {name: value for name, value in message.items() if value}
            history[key]["timestamp"] = earlier.get("timestamp") or message.get("timestamp")
    return header, history


def _project(path: Path, digest: str) -> str | None:
    """The transcript has only a hash of its folder; files around it have the folder."""
    project = next((folder.parent for folder in path.absolute().parents[:2] if folder.name == "chats"), None)
    candidates = [os.getcwd()]
    if project:
        with suppress(OSError):
            candidates.append((project / ".project_root").read_text("utf-8", "replace").strip())
        with suppress(OSError):
            registry = mapping_of(parse((project.parent.parent / "projects.json").read_bytes()))
            candidates += mapping_of(registry.get("projects"))
    return next((folder for folder in candidates if sha256(os.fsencode(folder)).hexdigest() == digest), None)


def _reply(run: RunBuilder, key: str, message: Record) -> None:
    run.begin_reply(key, text_of(message.get("model")), "google")
    for thought in mappings_of(message.get("thoughts")):
        run.add_reasoning(f"{text_of(thought.get('subject'))}\n{text_of(thought.get('description'))}")
    if tokens := mapping_of(message.get("tokens")):
        output = (integer_of(tokens.get("output")) or 0) + (integer_of(tokens.get("thoughts")) or 0)
        run.set_tokens(tokens.get("input"), output, tokens.get("cached"))
    content = message.get("content")
    run.add_reply_text(key, content_text([part for part in mappings_of(content) if not part.get("thought")] or content))
    tools = {
        text_of(tool.get("id")) or f"{key}{n}": tool for n, tool in enumerate(mappings_of(message.get("toolCalls")))
    }
    calls = [run.add_call(name, text_of(tool.get("name")), tool.get("args")) for name, tool in tools.items()]
    for call, (name, tool) in zip(calls, tools.items(), strict=True):
        if status := _STATUSES.get(text_of(tool.get("status"))):
            run.set_time(parse_timestamp(tool.get("timestamp")))
            _result(run, name, call, tool, status)


def _result(run: RunBuilder, key: str, call: PendingCall, tool: Record, status: Status) -> None:
    responses = [
        mapping_of(mapping_of(part.get("functionResponse")).get("response")) for part in mappings_of(tool.get("result"))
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
        if code != 0:
            status = "error" if code or "Signal: " in output[-200:] else "unknown"
    edits = _edits(call, mapping_of(tool.get("resultDisplay")), output) if status == "ok" else None
    run.add_result(key, status, output or text_of(tool.get("resultDisplay")), exit_code=code, edits=edits)


def _edits(call: PendingCall, shown: Record, output: str) -> list[Edit]:
    """A replacement may be applied loosely, so the diff that was shown comes before the arguments."""
    edits = call.edits()
    if call.category != "edit" or not edits:
        return edits
    path = absolute(text_of(shown.get("filePath")) or edits[0].path, call.folder)
    named = re.search(r"file: (.+?)(?: \(\d+ replacements\))?\.(?:\s|$)", output[:5000])
    if named and named[1].endswith(path):
        path = named[1]
    if edits[0].whole_file:
        content = first_text(shown, "newContent") or edits[0].after or ""
        return [
            whole_file_edit(path, content, first_text(shown, "originalContent"), existed="overwrote" in output[:30])
        ]
    return diff_edits(path, text_of(shown.get("fileDiff"))) or [edit._replace(path=path) for edit in edits]
