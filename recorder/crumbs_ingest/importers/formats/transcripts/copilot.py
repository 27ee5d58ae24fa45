"""GitHub Copilot CLI: one event a line, with the events of subagents among them."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from crumbs_core.model.draft import Status
from crumbs_ingest.importers.file import File
from crumbs_ingest.importers.formats.transcripts.edits import unified_diff
from crumbs_ingest.importers.formats.transcripts.records import (
    DAMAGED,
    OPENING_LINES,
    parse,
    preview,
    records,
    skip_unknown,
)
from crumbs_ingest.importers.formats.transcripts.run import Run
from crumbs_ingest.importers.formats.transcripts.values import Record, integer, mapping, mappings, seconds, text

NAME = "copilot"
PATTERNS = ("session-state/*/events.jsonl", "session-state/*.jsonl")
RESUME = ("copilot", "--resume={}")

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


def opens(record: Record) -> bool:
    kinds = ("session.start", "user.message", "assistant.message", "tool.execution_start")
    return record.get("type") in kinds and isinstance(record.get("data"), dict) and "timestamp" in record


def read(file: File) -> Iterator[Run]:
    opening = islice(preview(file), OPENING_LINES)
    start = next((mapping(line.get("data")) for line in opening if line.get("type") == "session.start"), {})
    folder = file.path.absolute().parent.name if file.name == "events.jsonl" else file.path.stem
    reader = _Reader(file, Run(NAME, text(start.get("sessionId")) or folder))
    for line in records(file):
        if (run := reader.take(line)).full:
            yield run
    yield from (reader.main, *reader.subagents.values())


class _Reader:
    def __init__(self, file: File, main: Run) -> None:
        self.main = main
        self.subagents: dict[str, Run] = {}
        self._file = file
        self._spawned: dict[str, str] = {}
        self._written: Counter[str] = Counter()
        self._read: Counter[tuple[str, str]] = Counter()

    def take(self, line: Record) -> Run:
        """Returns the run that the line belongs to."""
        kind, data = text(line.get("type")), mapping(line.get("data"))
        key = line.get("id") or (kind, line.get("timestamp"))
        run = self._run_of(line, data)
        run.at(seconds(line.get("timestamp")))
        if kind in ("session.start", "session.context_changed"):
            context = mapping(data.get("context", data))
            run.enter(context.get("cwd"))
            run.setting(key, "branch", context.get("branch"))
            run.describe(version=data.get("copilotVersion"), base_commit=context.get("headCommit"))
            run.describe(repository=context.get("repository"))
        elif kind == "user.message":
            run.prompt(key, text(data.get("content")))
        elif kind == "assistant.message":
            self._reply(run, key, data)
        elif kind == "tool.execution_start":
            _call(run, data)
        elif kind == "tool.execution_complete":
            self._result(run, data)
        elif kind == "permission.completed":
            answer = text(mapping(data.get("result")).get("kind"))
            run.decide(text(data.get("toolCallId")), "permission", "approved" if "approved" in answer else "denied")
        elif kind == "system.notification":
            run.notice(key, text(data.get("content")))
        elif kind == "session.compaction_complete":
            if data.get("success") is not False:
                run.compact(key, input_tokens=data.get("preCompactionTokens"))
            run.notice(key, text(data.get("summaryContent")), "compaction")
        elif kind == "session.title_changed":
            run.title = text(data.get("title"))
        elif kind == "subagent.started":
            run.title = text(data.get("agentDisplayName")) if run is not self.main else run.title
        elif kind in ("session.error", "subagent.failed"):
            run.end_turn(key, "error", text(data.get("message") or data.get("error")))
        elif kind == "abort":
            run.end_turn(key, "interrupted")
        elif kind in ("subagent.completed", "session.shutdown"):
            if data.get("shutdownType") == "error":
                run.end_turn(key, "error", text(data.get("errorReason")))
            elif data.get("cancelled") or (run.busy and kind == "session.shutdown"):
                run.end_turn(key, "interrupted")
            run.busy = False
            self._count_input(run, key, mapping(data.get("modelMetrics")))
        elif kind == DAMAGED:
            run.gap(line)
        elif kind not in _IGNORED:
            skip_unknown(self._file, kind)
        return run

    def _run_of(self, line: Record, data: Record) -> Run:
        call = text(data.get("toolCallId" if text(line.get("type")).startswith("subagent.") else "parentToolCallId"))
        if not (agent := text(line.get("agentId")) or self._spawned.get(call, call)):
            return self.main
        if agent not in self.subagents:
            run = self.subagents[agent] = Run(NAME, self.main.cid, cid=f"{agent}-{self.main.cid}")
            run.enter(self.main.folder)
            checkout = {field: self.main.about.get(field) for field in ("branch", "base_commit")}
            run.describe(subagent_of=self.main.cid, **checkout)
        if call:
            self._spawned[call] = agent
        return self.subagents[agent]

    def _reply(self, run: Run, key: object, data: Record) -> None:
        run.ask_model(key, model := text(data.get("model")), "github")
        run.think(text(data.get("reasoningText")))
        run.spend(None, data.get("outputTokens"))
        self._written[model] += integer(data.get("outputTokens")) or 0
        run.say(key, text(data.get("content")))
        for request in mappings(data.get("toolRequests")):  # one that is denied may never start
            _call(run, request)
        if data.get("phase") == "commentary" or not text(data.get("content")).strip():
            run.busy = True
        elif not data.get("toolRequests"):
            run.end_turn(key, "completed")

    def _result(self, run: Run, data: Record) -> None:
        key, result, error = text(data.get("toolCallId")), mapping(data.get("result")), mapping(data.get("error"))
        call, output = run.calls.get(key), text(result.get("content") or error.get("message"))
        status: Status = "ok" if data.get("success") else "error" if "success" in data or error else "unknown"
        code = edits = None
        if error.get("code") in ("denied", "rejected") or (error and output.startswith("The user rejected")):
            status = "denied"
        elif status != "error" and call and call.category == "command":  # success says only that it was started
            code = int(stated[1]) if (stated := _EXIT.search(output[-200:])) else None
            status = "unknown" if code is None else "error" if code else "ok"
        elif status == "ok" and call and len(intended := call.edits()) == 1 and intended[0].fragment:
            edits = unified_diff(intended[0].path, text(result.get("detailedContent"))) or intended
        child = self.subagents.get(self._spawned.get(key, ""))
        run.result(key, status, output, exit_code=code, edits=edits, subagent=child.cid if child else None)

    def _count_input(self, run: Run, key: object, metrics: Record) -> None:
        """Input is counted only at the end, per model. After a resume the count may start again, or go on."""
        for model, metric in metrics.items():
            usage = mapping(mapping(metric).get("usage"))
            went_on = (integer(usage.get("outputTokens")) or 0) >= self._written[model]
            new = [max((integer(usage.get(f)) or 0) - went_on * self._read[model, f], 0) for f in _USAGE]
            self._read.update({(model, field): count for field, count in zip(_USAGE, new, strict=True)})
            if new[0] and (last := run.reply):
                run.ask_model((key, model), model, "github", continues=last["id"])
                run.spend(new[0], None, *new[1:])


def _call(run: Run, data: Record) -> None:
    arguments = data.get("arguments")
    arguments = (mapping(parse(arguments)) or arguments) if isinstance(arguments, str) else arguments
    run.call(text(data.get("toolCallId")), text(data.get("toolName") or data.get("name")), arguments)
