"""GitHub Copilot CLI: one event a line, with the events of subagents among them."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from crumbs_core.model.draft import Status
from crumbs_core.model.event import mapping_of, mappings_of, text_of
from crumbs_ingest.importers.file import File
from crumbs_ingest.importers.formats.transcripts.builder import RunBuilder
from crumbs_ingest.importers.formats.transcripts.edits import diff_edits
from crumbs_ingest.importers.formats.transcripts.records import (
    DAMAGED,
    OPENING_LINES,
    parse,
    preview,
    records,
    skip_unknown,
)
from crumbs_ingest.importers.formats.transcripts.values import Record, integer_of, parse_timestamp

NAME = "copilot"
PATTERNS = ["session-state/*/events.jsonl", "session-state/*.jsonl"]
RESUME = ["copilot", "--resume={}"]

_EXIT = re.compile(r"<(?:exited|shellId: \S+ completed) with exit code (-?\d{1,10})>\s*\Z")
_IGNORED = (
    *("session.resume", "session.permissions_changed", "session.auto_mode_resolved", "session.usage_checkpoint"),
    *("session.info", "session.warning", "session.idle", "session.truncation", "session.compaction_start"),
    *("session.mode_changed", "session.plan_changed", "session.task_complete", "session.model_change"),
    *("assistant.turn_start", "assistant.turn_end", "assistant.reasoning", "system.message", "skill.invoked"),
    *("hook.start", "hook.end", "permission.requested", "tool.user_requested", "subagent.selected"),
)
_USAGE = ("inputTokens", "cacheReadTokens", "cacheWriteTokens")


def home() -> Path:
    return Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot")


def is_own_record(record: Record) -> bool:
    kinds = ("session.start", "user.message", "assistant.message", "tool.execution_start")
    return record.get("type") in kinds and isinstance(record.get("data"), dict) and "timestamp" in record


def read(file: File) -> Iterator[RunBuilder]:
    opening = islice(preview(file), OPENING_LINES)
    start = next((mapping_of(line.get("data")) for line in opening if line.get("type") == "session.start"), {})
    folder = file.path.absolute().parent.name if file.name == "events.jsonl" else file.path.stem
    reader = _Reader(file, RunBuilder(NAME, text_of(start.get("sessionId")) or folder))
    for line in records(file):
        run = reader.read_line(line)
        if run.is_full:
            yield run
    yield from (reader.main, *reader.subagents.values())


class _Reader:
    def __init__(self, file: File, main: RunBuilder) -> None:
        self.main = main
        self.subagents: dict[str, RunBuilder] = {}
        self._file = file
        self._spawned: dict[str, str] = {}
        self._output_tokens: Counter[str] = Counter()
        self._counted_input: Counter[tuple[str, str]] = Counter()

    def read_line(self, line: Record) -> RunBuilder:
        """Return the run that the line belongs to."""
        kind, data = text_of(line.get("type")), mapping_of(line.get("data"))
        key = line.get("id") or (kind, line.get("timestamp"))
        run = self._run_of(line, data)
        run.set_time(parse_timestamp(line.get("timestamp")))
        if kind in ("session.start", "session.context_changed"):
            context = mapping_of(data.get("context", data))
            run.set_folder(context.get("cwd"))
            run.set_option(key, "branch", context.get("branch"))
            run.set_metadata(version=data.get("copilotVersion"), base_commit=context.get("headCommit"))
            run.set_metadata(repository=context.get("repository"))
        elif kind == "user.message":
            run.add_prompt(key, text_of(data.get("content")))
        elif kind == "assistant.message":
            self._reply(run, key, data)
        elif kind == "tool.execution_start":
            _call(run, data)
        elif kind == "tool.execution_complete":
            self._result(run, data)
        elif kind == "permission.completed":
            answer = text_of(mapping_of(data.get("result")).get("kind"))
            run.add_decision(
                text_of(data.get("toolCallId")), "permission", "approved" if "approved" in answer else "denied"
            )
        elif kind == "system.notification":
            run.add_notice(key, text_of(data.get("content")))
        elif kind == "session.compaction_complete":
            if data.get("success") is not False:
                run.add_compaction(key, input_tokens=data.get("preCompactionTokens"))
            run.add_notice(key, text_of(data.get("summaryContent")), "compaction")
        elif kind == "session.title_changed":
            run.title = text_of(data.get("title"))
        elif kind == "subagent.started":
            if run is not self.main:
                run.title = text_of(data.get("agentDisplayName"))
        elif kind in ("session.error", "subagent.failed"):
            run.end_turn(key, "error", text_of(data.get("message") or data.get("error")))
        elif kind == "abort":
            run.end_turn(key, "interrupted")
        elif kind in ("subagent.completed", "session.shutdown"):
            if data.get("shutdownType") == "error":
                run.end_turn(key, "error", text_of(data.get("errorReason")))
            elif data.get("cancelled") or (run.mid_turn and kind == "session.shutdown"):
                run.end_turn(key, "interrupted")
            run.mid_turn = False
            self._count_input(run, key, mapping_of(data.get("modelMetrics")))
        elif kind == DAMAGED:
            run.add_gap(line)
        elif kind not in _IGNORED:
            skip_unknown(self._file, kind)
        return run

    def _run_of(self, line: Record, data: Record) -> RunBuilder:
        call = text_of(
            data.get("toolCallId" if text_of(line.get("type")).startswith("subagent.") else "parentToolCallId")
        )
        agent = text_of(line.get("agentId")) or self._spawned.get(call, call)
        if not agent:
            return self.main
        if agent not in self.subagents:
            run = self.subagents[agent] = RunBuilder(NAME, self.main.cid, cid=f"{agent}-{self.main.cid}")
            run.set_folder(self.main.folder)
            checkout = {field: self.main.metadata.get(field) for field in ("branch", "base_commit")}
            run.set_metadata(subagent_of=self.main.cid, **checkout)
        if call:
            self._spawned[call] = agent
        return self.subagents[agent]

    def _reply(self, run: RunBuilder, key: object, data: Record) -> None:
        model = text_of(data.get("model"))
        run.begin_reply(key, model, "github")
        run.add_reasoning(text_of(data.get("reasoningText")))
        run.set_tokens(None, data.get("outputTokens"))
        self._output_tokens[model] += integer_of(data.get("outputTokens")) or 0
        run.add_reply_text(key, text_of(data.get("content")))
        for request in mappings_of(data.get("toolRequests")):  # one that is denied may never start
            _call(run, request)
        if data.get("phase") == "commentary" or not text_of(data.get("content")).strip():
            run.mid_turn = True
        elif not data.get("toolRequests"):
            run.end_turn(key, "completed")

    def _result(self, run: RunBuilder, data: Record) -> None:
        key, result, error = (
            text_of(data.get("toolCallId")),
            mapping_of(data.get("result")),
            mapping_of(data.get("error")),
        )
        call, output = run.calls.get(key), text_of(result.get("content") or error.get("message"))
        status: Status = "ok"
        if not data.get("success"):
            status = "error" if "success" in data or error else "unknown"
        code = edits = None
        if error.get("code") in ("denied", "rejected") or (error and output.startswith("The user rejected")):
            status = "denied"
        elif status != "error" and call and call.category == "command":  # success says only that it was started
            status = "unknown"
            if stated := _EXIT.search(output[-200:]):
                code = int(stated[1])
                status = "error" if code else "ok"
        elif status == "ok" and call and len(intended := call.edits()) == 1 and intended[0].fragment:
            edits = diff_edits(intended[0].path, text_of(result.get("detailedContent"))) or intended
        child = self.subagents.get(self._spawned.get(key, ""))
        run.add_result(key, status, output, exit_code=code, edits=edits, subagent=child.cid if child else None)

    def _count_input(self, run: RunBuilder, key: object, metrics: Record) -> None:
        """Input is counted only at the end, per model. After a resume the count may start again, or go on."""
        for model, metric in metrics.items():
            usage = mapping_of(mapping_of(metric).get("usage"))
            is_cumulative = (integer_of(usage.get("outputTokens")) or 0) >= self._output_tokens[model]
            counted = self._counted_input if is_cumulative else Counter()
            new = [max((integer_of(usage.get(field)) or 0) - counted[model, field], 0) for field in _USAGE]
            self._counted_input.update({(model, field): count for field, count in zip(_USAGE, new, strict=True)})
            if new[0] and (last := run.reply):
                run.begin_reply((key, model), model, "github", continues=last["id"])
                run.set_tokens(new[0], None, *new[1:])


def _call(run: RunBuilder, data: Record) -> None:
    arguments = data.get("arguments")
    arguments = (mapping_of(parse(arguments)) or arguments) if isinstance(arguments, str) else arguments
    run.add_call(text_of(data.get("toolCallId")), text_of(data.get("toolName") or data.get("name")), arguments)
