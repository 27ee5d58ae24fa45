"""Claude Code: one JSON line per content block, with subagents inline or in files of their own."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from crumbs_core.model.draft import Status
from crumbs_ingest.importers.file import File
from crumbs_ingest.importers.formats.transcripts.claude_forks import original_beside, without_parent_records
from crumbs_ingest.importers.formats.transcripts.claude_order import calls_first
from crumbs_ingest.importers.formats.transcripts.claude_shell import ShellEdits
from crumbs_ingest.importers.formats.transcripts.claude_usage import count_tokens
from crumbs_ingest.importers.formats.transcripts.edits import Edit, hunk, located
from crumbs_ingest.importers.formats.transcripts.records import DAMAGED, records, skip_unknown
from crumbs_ingest.importers.formats.transcripts.run import Call, Run
from crumbs_ingest.importers.formats.transcripts.tools import intended_edits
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

NAME = "claude"
PATTERNS = ("projects/*/*.jsonl", "projects/*/*/subagents/**/agent-*.jsonl")
RESUME = ("claude", "--resume", "{}")

_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}
_CHAIN = ("user", "assistant", "system", "attachment")
_BOOKKEEPING = (
    *("progress", "file-history-snapshot", "queue-operation", "last-prompt", "permission-mode", "mode"),
    *("worktree-state", "agent-name", "agent-color", "agent-setting", "pr-link", "tag", "attribution-snapshot"),
    *("atis-latch", "file-history-delta", "cost-state", "bridge-session", "frame-link", "continued-in", "relocated"),
    *("artifact-comment-monitor", "artifact-autoreact-ledger", "fork-context-ref", "history-suppression"),
    *("api-request", "api-request-blob", "api-request-shape", "session-owner", "session-name", "tools-used"),
    *("content-replacement", "task-summary", "speculation-accept", "marble-origami-commit", "marble-origami-snapshot"),
)
_CUT_OFF = {
    "max_tokens": "The reply reached its limit of output tokens.",
    "model_context_window_exceeded": "The reply reached the end of the context window.",
    "refusal": "The model refused to go on.",
}
_NOTICES = ("<command-name>", "<task-notification>", "<bash-input>", "<bash-stdout>", "<bash-stderr>")
_WRAPPERS = ("ide_opened_file", "ide_selection", "system-reminder", "local-command-stdout", "local-command-stderr")
_COMMAND = re.compile(r"<command-name>([^<]*)</command-name>(?:\s*<command-args>(.*)</command-args>)?", re.DOTALL)
_EXIT = re.compile(r"(?:Error: )?Exit code (-?\d{1,10})")
_API_ERRORS = ("API Error", "Prompt is too long", "Claude AI usage limit reached", "You've hit your ")
_DENIED = re.compile(
    r"(?:<tool_use_error>|Error: )?(?:The user doesn't want to |User rejected |Permission (?:to use|for this) "
    r".{0,2000}?(?:denied|rejected)|Claude requested permissions to |\[Request interrupted by user for tool use)",
    re.DOTALL,
)


def home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def opens(record: Record) -> bool:
    kind = text(record.get("type"))
    if kind in _CHAIN:
        return "sessionId" in record and ("uuid" in record or "message" in record)
    return kind == "file-history-snapshot" or "leafUuid" in record or ("sessionId" in record and kind in _BOOKKEEPING)


def read(file: File) -> Iterator[Run]:
    compared = False
    for run in _Reader(file).read():
        if run.cid == file.path.stem and not compared:
            compared = True
            if original := original_beside(file.path, run.about.get("forked_from")):
                run.describe(forked_from=original.stem)
                for other in _Reader(File(original)).read():
                    run.inherited.update(event["id"] for event in other.take(last=True))
        yield run


class _Reader:
    def __init__(self, file: File) -> None:
        self._file = file
        self._runs: dict[tuple[str, str], Run] = {}
        self._sidechains: dict[str, str] = {}
        self._uuids: set[str] = set()
        self._titles: list[Record] = []
        self._run: Run | None = None
        self._shell_edits = ShellEdits()

    def read(self) -> Iterator[Run]:
        for record in calls_first(without_parent_records(self._file.path, records(self._file))):
            self._take(record)
            if self._run and self._run.full:
                yield self._run
        for run in [run for run in self._runs.values() if "subagent_of" not in run.about][-1:]:
            for kind, field in reversed(_TITLES.items()):
                for record in self._titles:
                    if record["type"] == kind and (kind != "summary" or text(record.get("leafUuid")) in self._uuids):
                        run.title = text(record.get(field)) or run.title
        yield from self._runs.values()

    def _take(self, record: Record) -> None:
        kind = text(record.get("type"))
        if record.get("isSidechain") and "agentId" not in record:  # early versions tell subagents apart by chain only
            uuid = text(record.get("uuid"))
            record["agentId"] = self._sidechains[uuid] = self._sidechains.get(text(record.get("parentUuid")), uuid)
        if kind in _TITLES:
            self._titles.append(record)
        elif kind == DAMAGED:
            if self._run:
                self._run.gap(record)
        elif kind in _CHAIN:
            self._step(kind, record)
        elif kind not in _BOOKKEEPING:
            skip_unknown(self._file, kind)

    def _step(self, kind: str, record: Record) -> None:
        run = self._run = self._run_of(record)
        fork = mapping(record.get("forkedFrom"))
        uuid = text(fork.get("messageUuid") or record.get("uuid"))
        self._uuids.add(uuid)
        key = (uuid, record.get("timestamp"))
        run.at(seconds(record.get("timestamp")))
        run.enter(record.get("cwd"))
        run.describe(version=record.get("version"), forked_from=fork.get("sessionId"))
        run.setting(key, "branch", record.get("gitBranch"))
        run.setting(key, "permission_mode", record.get("permissionMode"))
        if kind == "assistant":
            _assistant(run, key, record)
        elif kind == "user":
            _user(run, key, record, self._shell_edits)
        elif kind == "attachment":
            queued = mapping(record.get("attachment"))
            if queued.get("type") == "queued_command" and queued.get("commandMode", "prompt") == "prompt":
                _typed(run, key, content_text(queued.get("prompt")))
            elif queued.get("type") == "max_turns_reached":
                run.end_turn(key, "error", "The run reached its limit of turns.")
        elif record.get("subtype") == "compact_boundary":
            facts = mapping(record.get("compactMetadata"))
            run.compact(key, trigger=facts.get("trigger"), input_tokens=facts.get("preTokens"))
        elif record.get("subtype") == "turn_duration":
            run.busy = False

    def _run_of(self, record: Record) -> Run:
        session = text(record.get("sessionId")) or (self._run.about["run_id"] if self._run else self._file.path.stem)
        agent = text(record.get("agentId")) if record.get("isSidechain") else ""
        if (session, agent) not in self._runs:
            run = self._runs[session, agent] = Run(NAME, session, cid=f"{agent}-{session}" if agent else session)
            if agent:
                run.describe(subagent_of=session)
            elif self._run and self._run.about["run_id"] != session:  # a resumed run, after a copy of the old one
                run.describe(forked_from=self._run.about["run_id"])
        return self._runs[session, agent]


def _assistant(run: Run, key: object, record: Record) -> None:
    message = mapping(record.get("message"))
    content = message.get("content")
    synthetic = message.get("model") == "<synthetic>"
    unflagged_error = synthetic and (record.get("error") or content_text(content).startswith(_API_ERRORS))
    if record.get("isApiErrorMessage") or unflagged_error:
        return run.end_turn(key, "error", content_text(content) or text(record.get("error")))
    if synthetic:  # written by the program, such as the part of an interrupted reply
        return run.say(key, content_text(content))
    reply = (message["id"], record.get("requestId")) if message.get("id") else key
    run.ask_model(reply, text(message.get("model")), "anthropic")
    count_tokens(run, message)
    run.spend(finish_reason=message.get("stop_reason"))
    spoke = False
    for number, block in enumerate(mappings(content) or [{"type": "text", "text": content}]):
        if block.get("type") == "text":
            run.say((key, number), text(block.get("text")))
            spoke = True
        elif block.get("type") == "tool_use":
            run.call(text(block.get("id")) or f"{key}{number}", text(block.get("name")), block.get("input"))
        elif block.get("type") == "redacted_thinking":
            run.think("<encrypted content dropped>")
        else:
            run.think(text(block.get("thinking")))
    if spoke and message.get("stop_reason") == "end_turn":
        run.end_turn(reply, "completed")
    elif message.get("stop_reason") == "tool_use":
        run.busy = True
    elif reason := _CUT_OFF.get(text(message.get("stop_reason"))):
        run.end_turn(reply, "error", reason)
    return None


def _user(run: Run, key: object, record: Record, shell_edits: ShellEdits) -> None:
    content = mapping(record.get("message")).get("content")
    results = [block for block in mappings(content) if block.get("type") == "tool_result"]
    for block in results:
        _result(run, block, mapping(record.get("toolUseResult")) if len(results) == 1 else {}, shell_edits)
    if record.get("isCompactSummary"):
        run.notice(key, content_text(content), "compaction")
    elif not (results or record.get("isMeta")):
        _typed(run, key, content_text(content))


def _typed(run: Run, key: object, words: str) -> None:
    while tag := next((tag for tag in _WRAPPERS if words.lstrip().startswith(f"<{tag}>")), None):
        words = words.partition(f"</{tag}>")[2].lstrip()
    if words.startswith("[Request interrupted by user"):
        run.end_turn(key, "interrupted")
    elif words.startswith(_NOTICES):
        run.begin_turn()
        run.notice(key, words)
    elif words.startswith("<command-message>") and (command := _COMMAND.search(words)):
        run.prompt((key, words), f"{command[1]} {command[2] or ''}".strip())
    else:
        run.prompt((key, words), words)


def _result(run: Run, block: Record, details: Record, shell_edits: ShellEdits) -> None:
    key, output = text(block.get("tool_use_id")), content_text(block.get("content"))
    call = run.calls.get(key)
    status: Status = "ok"
    code = edits = None
    if block.get("is_error") or output.startswith("<tool_use_error>"):
        status = "denied" if _DENIED.match(output) else "error"
        code = int(found[1]) if (found := _EXIT.match(output)) else None
    elif details.get("backgroundTaskId") or details.get("status") == "async_launched":
        status = "unknown"
    elif details.get("interrupted"):
        status = "error"
    elif call and call.command:
        # A status that the program explains away, such as grep's 1, is neither an error nor 0.
        code = None if details.get("returnCodeInterpretation") else 0
    elif call and call.category == "edit":
        edits = _edits(call, details)
    if call and call.command and not call.answered:
        edits = shell_edits.of(call, mapping(details.get("bashEditDiff")), succeeded=status == "ok")
    subagent = f"{details['agentId']}-{run.about['run_id']}" if details.get("agentId") else None
    run.result(key, status, output, exit_code=code, edits=edits, subagent=subagent)
    if call and call.tool == "ExitPlanMode" and status == "ok":
        run.decide(key, "plan", "approved")


def _edits(call: Call, details: Record) -> list[Edit]:
    """The result has the text as it was applied, which the user may have changed."""
    applied = {"old_string": "oldString", "new_string": "newString", "content": "content", "edits": "edits"}
    arguments = mapping(call.arguments) | {key: details[name] for key, name in applied.items() if name in details}
    original = "" if details.get("type") == "create" else first_text(details, "originalFile", "originalFileContents")
    edits = intended_edits(call.tool, arguments, call.folder, original)
    if len(edits) != 1:
        return edits
    if details.get("type") == "update":
        return [edits[0]._replace(change="update")]
    hunks = [
        hunk(edits[0].path, list(map(text, part["lines"])), integer(part.get("newStart")))
        for part in mappings(details.get("structuredPatch"))
        if isinstance(part.get("lines"), list)
    ]
    return located(edits[0], hunks)
