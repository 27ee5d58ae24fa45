"""Claude Code: one JSON line per content block, with subagents inline or in files of their own."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from crumbs_core.model.draft import Status
from crumbs_core.model.event import mapping_of, mappings_of, text_of
from crumbs_ingest.importers.file import File
from crumbs_ingest.importers.formats.transcripts.builder import PendingCall, RunBuilder
from crumbs_ingest.importers.formats.transcripts.claude_forks import original_beside, without_parent_records
from crumbs_ingest.importers.formats.transcripts.claude_order import calls_first
from crumbs_ingest.importers.formats.transcripts.claude_shell import ShellEdits
from crumbs_ingest.importers.formats.transcripts.claude_usage import count_tokens
from crumbs_ingest.importers.formats.transcripts.edits import Edit, hunk_edit, locate_replacement
from crumbs_ingest.importers.formats.transcripts.records import DAMAGED, records, skip_unknown
from crumbs_ingest.importers.formats.transcripts.tools import intended_edits
from crumbs_ingest.importers.formats.transcripts.values import (
    Record,
    content_text,
    first_text,
    integer_of,
    parse_timestamp,
)

NAME = "claude"
PATTERNS = ["projects/*/*.jsonl", "projects/*/*/subagents/**/agent-*.jsonl"]
RESUME = ["claude", "--resume", "{}"]

_TITLES = {"custom-title": "customTitle", "ai-title": "aiTitle", "summary": "summary"}
_CONVERSATION = ("user", "assistant", "system", "attachment")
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


def is_own_record(record: Record) -> bool:
    kind = text_of(record.get("type"))
    if kind in _CONVERSATION:
        return "sessionId" in record and ("uuid" in record or "message" in record)
    return kind == "file-history-snapshot" or "leafUuid" in record or ("sessionId" in record and kind in _BOOKKEEPING)


def read(file: File) -> Iterator[RunBuilder]:
    looked_for_original = False
    for run in _Reader(file).read():
        if run.cid == file.path.stem and not looked_for_original:
            looked_for_original = True
            if original := original_beside(file.path, run.metadata.get("forked_from")):
                run.set_metadata(forked_from=original.stem)
                for other in _Reader(File(original)).read():
                    run.inherited.update(event["id"] for event in other.take_events(last=True))
        yield run


class _Reader:
    def __init__(self, file: File) -> None:
        self._file = file
        self._runs: dict[tuple[str, str], RunBuilder] = {}
        self._sidechains: dict[str, str] = {}
        self._uuids: set[str] = set()
        self._titles: list[Record] = []
        self._run: RunBuilder | None = None
        self._shell_edits = ShellEdits()

    def read(self) -> Iterator[RunBuilder]:
        for record in calls_first(without_parent_records(self._file.path, records(self._file))):
            self._read_record(record)
            if self._run and self._run.is_full:
                yield self._run
        if sessions := [run for run in self._runs.values() if "subagent_of" not in run.metadata]:
            sessions[-1].title = self._title()
        yield from self._runs.values()

    def _title(self) -> str:
        """Return the last title of the best kind. A summary counts only if it is about this file's messages."""
        for kind, field in _TITLES.items():
            for record in reversed(self._titles):
                is_ours = kind != "summary" or text_of(record.get("leafUuid")) in self._uuids
                if record["type"] == kind and is_ours and (title := text_of(record.get(field))):
                    return title
        return ""

    def _read_record(self, record: Record) -> None:
        kind = text_of(record.get("type"))
        if record.get("isSidechain") and "agentId" not in record:  # early versions tell subagents apart by chain only
            uuid = text_of(record.get("uuid"))
            record["agentId"] = self._sidechains[uuid] = self._sidechains.get(text_of(record.get("parentUuid")), uuid)
        if kind in _TITLES:
            self._titles.append(record)
        elif kind == DAMAGED:
            if self._run:
                self._run.add_gap(record)
        elif kind in _CONVERSATION:
            self._read_conversation(kind, record)
        elif kind not in _BOOKKEEPING:
            skip_unknown(self._file, kind)

    def _read_conversation(self, kind: str, record: Record) -> None:
        run = self._run = self._run_of(record)
        fork = mapping_of(record.get("forkedFrom"))
        uuid = text_of(fork.get("messageUuid") or record.get("uuid"))
        self._uuids.add(uuid)
        key = (uuid, record.get("timestamp"))
        run.set_time(parse_timestamp(record.get("timestamp")))
        run.set_folder(record.get("cwd"))
        run.set_metadata(version=record.get("version"), forked_from=fork.get("sessionId"))
        run.set_option(key, "branch", record.get("gitBranch"))
        run.set_option(key, "permission_mode", record.get("permissionMode"))
        if kind == "assistant":
            _assistant(run, key, record)
        elif kind == "user":
            _user(run, key, record, self._shell_edits)
        elif kind == "attachment":
            queued = mapping_of(record.get("attachment"))
            if queued.get("type") == "queued_command" and queued.get("commandMode", "prompt") == "prompt":
                _user_text(run, key, content_text(queued.get("prompt")))
            elif queued.get("type") == "max_turns_reached":
                run.end_turn(key, "error", "The run reached its limit of turns.")
        elif record.get("subtype") == "compact_boundary":
            facts = mapping_of(record.get("compactMetadata"))
            run.add_compaction(key, trigger=facts.get("trigger"), input_tokens=facts.get("preTokens"))
        elif record.get("subtype") == "turn_duration":
            run.mid_turn = False

    def _run_of(self, record: Record) -> RunBuilder:
        session = text_of(record.get("sessionId")) or (
            self._run.metadata["run_id"] if self._run else self._file.path.stem
        )
        agent = text_of(record.get("agentId")) if record.get("isSidechain") else ""
        if (session, agent) not in self._runs:
            run = self._runs[session, agent] = RunBuilder(NAME, session, cid=f"{agent}-{session}" if agent else session)
            if agent:
                run.set_metadata(subagent_of=session)
            elif self._run and self._run.metadata["run_id"] != session:  # a resumed run, after a copy of the old one
                run.set_metadata(forked_from=self._run.metadata["run_id"])
        return self._runs[session, agent]


def _assistant(run: RunBuilder, key: object, record: Record) -> None:
    message = mapping_of(record.get("message"))
    content = message.get("content")
    synthetic = message.get("model") == "<synthetic>"
    unflagged_error = synthetic and (record.get("error") or content_text(content).startswith(_API_ERRORS))
    if record.get("isApiErrorMessage") or unflagged_error:
        run.end_turn(key, "error", content_text(content) or text_of(record.get("error")))
        return
    if synthetic:  # written by the program, such as the part of an interrupted reply
        run.add_reply_text(key, content_text(content))
        return
    reply = (message["id"], record.get("requestId")) if message.get("id") else key
    run.begin_reply(reply, text_of(message.get("model")), "anthropic")
    count_tokens(run, message)
    run.set_tokens(finish_reason=message.get("stop_reason"))
    has_text = False
    for number, block in enumerate(mappings_of(content) or [{"type": "text", "text": content}]):
        if block.get("type") == "text":
            run.add_reply_text((key, number), text_of(block.get("text")))
            has_text = True
        elif block.get("type") == "tool_use":
            run.add_call(text_of(block.get("id")) or f"{key}{number}", text_of(block.get("name")), block.get("input"))
        elif block.get("type") == "redacted_thinking":
            run.add_reasoning("<encrypted content dropped>")
        else:
            run.add_reasoning(text_of(block.get("thinking")))
    if has_text and message.get("stop_reason") == "end_turn":
        run.end_turn(reply, "completed")
    elif message.get("stop_reason") == "tool_use":
        run.mid_turn = True
    elif reason := _CUT_OFF.get(text_of(message.get("stop_reason"))):
        run.end_turn(reply, "error", reason)


def _user(run: RunBuilder, key: object, record: Record, shell_edits: ShellEdits) -> None:
    content = mapping_of(record.get("message")).get("content")
    results = [block for block in mappings_of(content) if block.get("type") == "tool_result"]
    for block in results:
        _result(run, block, mapping_of(record.get("toolUseResult")) if len(results) == 1 else {}, shell_edits)
    if record.get("isCompactSummary"):
        run.add_notice(key, content_text(content), "compaction")
    elif not (results or record.get("isMeta")):
        _user_text(run, key, content_text(content))


def _user_text(run: RunBuilder, key: object, text: str) -> None:
    while tag := next((tag for tag in _WRAPPERS if text.lstrip().startswith(f"<{tag}>")), None):
        text = text.partition(f"</{tag}>")[2].lstrip()
    if text.startswith("[Request interrupted by user"):
        run.end_turn(key, "interrupted")
    elif text.startswith(_NOTICES):
        run.begin_turn()
        run.add_notice(key, text)
    elif text.startswith("<command-message>") and (command := _COMMAND.search(text)):
        run.add_prompt((key, text), f"{command[1]} {command[2] or ''}".strip())
    else:
        run.add_prompt((key, text), text)


def _result(run: RunBuilder, block: Record, details: Record, shell_edits: ShellEdits) -> None:
    key, output = text_of(block.get("tool_use_id")), content_text(block.get("content"))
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
        edits = shell_edits.of(call, mapping_of(details.get("bashEditDiff")), succeeded=status == "ok")
    subagent = f"{details['agentId']}-{run.metadata['run_id']}" if details.get("agentId") else None
    run.add_result(key, status, output, exit_code=code, edits=edits, subagent=subagent)
    if call and call.tool == "ExitPlanMode" and status == "ok":
        run.add_decision(key, "plan", "approved")


def _edits(call: PendingCall, details: Record) -> list[Edit]:
    """The result has the text as it was applied, which the user may have changed from the arguments."""
    applied = {"old_string": "oldString", "new_string": "newString", "content": "content", "edits": "edits"}
    arguments = mapping_of(call.arguments) | {key: details[name] for key, name in applied.items() if name in details}
    original = "" if details.get("type") == "create" else first_text(details, "originalFile", "originalFileContents")
    edits = intended_edits(call.tool, arguments, call.folder, original)
    if len(edits) != 1:
        return edits
    if details.get("type") == "update":
        return [edits[0]._replace(change="update")]
    hunks = [
        hunk_edit(edits[0].path, list(map(text_of, part["lines"])), integer_of(part.get("newStart")))
        for part in mappings_of(details.get("structuredPatch"))
        if isinstance(part.get("lines"), list)
    ]
    return locate_replacement(edits[0], hunks)
