"""Codex CLI: response items, bare or in an envelope, among events that partly mirror them."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from crumbs_core.model.event import mapping_of, text_of
from crumbs_ingest.importers.file import File, Refused
from crumbs_ingest.importers.formats.transcripts.builder import RunBuilder
from crumbs_ingest.importers.formats.transcripts.codex_calls import CallTracker
from crumbs_ingest.importers.formats.transcripts.codex_forks import own_start
from crumbs_ingest.importers.formats.transcripts.codex_usage import Counts, UsageCounter
from crumbs_ingest.importers.formats.transcripts.records import (
    DAMAGED,
    OPENING_LINES,
    preview,
    records,
    skip_unknown,
)
from crumbs_ingest.importers.formats.transcripts.values import (
    Record,
    content_text,
    parse_timestamp,
    without_none,
)

NAME = "codex"
PATTERNS = ["sessions/**/rollout-*.jsonl*", "archived_sessions/**/rollout-*.jsonl*"]
RESUME = ["codex", "resume", "{}"]

_CALLS = (
    "function_call",
    "custom_tool_call",
    "local_shell_call",
    "web_search_call",
    "tool_search_call",
    "image_generation_call",
)
_OUTPUTS = ("function_call_output", "custom_tool_call_output", "local_shell_call_output", "tool_search_output")
_IGNORED = (
    *("world_state", "ghost_snapshot", "compaction", "context_compacted", "agent_reasoning", "item_started"),
    *("agent_reasoning_raw_content", "exec_command_begin", "patch_apply_begin", "mcp_tool_call_begin", "turn_diff"),
    *("web_search_begin", "web_search_end", "entered_review_mode", "exited_review_mode", "view_image_tool_call"),
    *("session_meta", "state", "warning", "stream_error", "plan_update", "undo_completed", "thread_settings_applied"),
    *("inter_agent_communication_metadata", "retained_context", "security_risk_score", "realtime_item"),
    *("context_compaction", "compaction_summary", "compaction_trigger", "configuration_update", "additional_tools"),
    *("thread_goal_updated", "image_generation_end", "sub_agent_activity", "guardian_assessment"),
    *("collab_agent_spawn_end", "collab_agent_interaction_end", "collab_waiting_end", "collab_close_end"),
    *("collab_resume_end", "dynamic_tool_call_request", "dynamic_tool_call_response"),
)
_INJECTED = re.compile(r"\s*(?:<(?:\w+_\w+|skill|permissions instructions)[ >]|# AGENTS\.md instructions)")
_CWD = re.compile(r"\s*<environment_context>\s*(?:<cwd>|Current working directory: )([^<\n]+)")


def home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def is_own_record(record: Record) -> bool:
    if "payload" in record:
        return record.get("type") in ("session_meta", "response_item", "turn_context", "event_msg")
    is_old_header = record.keys() - {"git"} == {"id", "timestamp", "instructions"}
    return is_old_header or record == {"record_type": "state"}


def read(file: File) -> Iterator[RunBuilder]:
    opening = [line for line in islice(preview(file), OPENING_LINES) if line.get("type") != DAMAGED]
    meta = next((mapping_of(line.get("payload")) for line in opening if line.get("type") == "session_meta"), opening[0])
    in_name = re.search(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", file.name)
    thread = text_of(meta.get("id")) or (in_name and in_name[0])
    if not thread:
        raise Refused("it is a Codex transcript without the first line, which names the run")
    run, git = RunBuilder(NAME, thread), mapping_of(meta.get("git"))
    spawn = mapping_of(mapping_of(mapping_of(meta.get("source")).get("subagent")).get("thread_spawn"))
    run.set_time(parse_timestamp(meta.get("timestamp") or opening[0].get("timestamp")))
    run.set_folder(meta.get("cwd"))
    run.set_metadata(branch=git.get("branch"), base_commit=git.get("commit_hash"), version=meta.get("cli_version"))
    run.set_metadata(repository=git.get("repository_url"), subagent_of=spawn.get("parent_thread_id"))
    run.set_metadata(forked_from=meta.get("forked_from_id"))
    if not any("payload" in line for line in opening):  # only the header has a time, and that may be a local one
        run.now, run.clock_is_known = None, False
    start = own_start(file, meta, opening)
    reader = _Reader(file, run, meta, start)
    for number, line in enumerate(records(file)):
        if number < start:
            reader.inherit(mapping_of(line.get("payload")))
        elif line != meta:
            reader.read_line(line)
        if run.is_full:
            yield run
    yield run


def _prompt_in(event: Record) -> str | None:
    """Return the prompt that an event holds, if it is one."""
    if event.get("type") == "user_message":
        images = "\n<image dropped>" if event.get("images") or event.get("local_images") else ""
        return text_of(event.get("message")) + images
    item = mapping_of(event.get("item"))
    done = event.get("type") == "item_completed" and item.get("type") == "UserMessage"
    return content_text(item.get("content")) if done else None


class _Reader:
    def __init__(self, file: File, run: RunBuilder, meta: Record, start: int) -> None:
        def payloads() -> Iterator[Record]:
            return (mapping_of(line.get("payload", line)) for line in islice(preview(file), start, None))

        self._file, self._run, self._calls = file, run, CallTracker(run)
        self._has_prompt_events = run.clock_is_known and any(_prompt_in(payload) is not None for payload in payloads())
        self._has_reply_items = any(payload.get("role") == "assistant" for payload in payloads())
        self._provider = text_of(meta.get("model_provider"))
        self._model = ""
        # Messages have no ids. They are told apart by their turn or, in old versions, by the file that they are in.
        self._scope = str((meta.get("timestamp"), meta.get("history_base")))
        self._repeats: Counter[object] = Counter()
        self._usage = UsageCounter(run.metadata["run_id"])
        self._replying = False
        self._thoughts: list[str] = []
        self._failed = False
        self._limit_reached = False

    def inherit(self, payload: Record) -> None:
        """Of a record that was copied from the parent, only the running total of tokens matters."""
        self._usage.total = mapping_of(mapping_of(payload.get("info")).get("total_token_usage")) or self._usage.total

    def read_line(self, line: Record) -> None:
        run, outer = self._run, text_of(line.get("type") or line.get("record_type"))
        payload = mapping_of(line.get("payload", line))
        kind = text_of(payload.get("type")) if outer in ("response_item", "event_msg") else outer
        if run.clock_is_known:
            run.set_time(parse_timestamp(line.get("timestamp")))
        if kind == DAMAGED:
            run.add_gap(line)
        elif kind not in _IGNORED:
            is_known = self._event(kind, payload) if outer == "event_msg" else self._item(kind, payload)
            if not is_known:
                skip_unknown(self._file, *dict.fromkeys((outer, kind)))

    def _item(self, kind: str, item: Record) -> bool:
        run = self._run
        if kind == "message":
            self._message(item)
        elif kind == "reasoning":
            self._thoughts.append(content_text(item.get("summary")) or content_text(item.get("content")))
        elif kind in _CALLS:
            key = text_of(item.get("call_id") or item.get("id")) or str(self._key(kind, item.get("action")))
            self._reply(key)
            self._calls.begin(key, item)
        elif kind in _OUTPUTS:
            self._calls.finish(text_of(item.get("call_id")), item)
            self._replying = False
        elif kind in ("agent_message", "inter_agent_communication"):  # from another agent of the team
            text = content_text(item.get("content"))
            run.add_notice(self._key(kind, text), text)
            self._replying = False
        elif kind == "token_usage_record":
            self._count_tokens(self._usage.of_record(item), item.get("response_id"))
        elif kind == "turn_context":
            run.set_folder(item.get("cwd"))
            run.set_option((self._scope, run.now), "permission_mode", item.get("approval_policy"))
            self._model = text_of(item.get("model")) or self._model
        elif kind == "compacted":
            key = str(self._key(kind))
            run.add_compaction(key)
            run.add_notice(key, text_of(item.get("message")), "compaction")
        else:
            return False
        return True

    def _message(self, item: Record) -> None:
        text = content_text(item.get("content"))
        if item.get("role") == "assistant":
            self._reply_text(text)
        elif item.get("role") == "user":
            if folder := _CWD.match(text):
                self._run.set_folder(folder[1])
            if not (self._has_prompt_events or _INJECTED.match(text)):
                self._prompt(text)

    def _event(self, kind: str, event: Record) -> bool:
        run = self._run
        if (text := _prompt_in(event)) is not None:
            self._prompt(text)
        elif kind == "agent_message":
            if not self._has_reply_items:
                self._reply_text(text_of(event.get("message")))
        elif kind == "token_count":
            self._limit_reached = bool(mapping_of(event.get("rate_limits")).get("rate_limit_reached_type"))
            counts = self._usage.of_totals(mapping_of(event.get("info")))
            if run.reply:  # a file that continues a thread may open with the totals so far
                self._count_tokens(counts, self._usage.total)
        elif kind in ("task_started", "turn_started"):
            self._scope = text_of(event.get("turn_id")) or self._scope
            self._failed = self._replying = self._limit_reached = False
            run.begin_turn()
        elif kind in ("task_complete", "turn_complete", "turn_aborted"):
            self._end_turn(kind, event)
        elif kind == "error":
            run.end_turn(self._key(kind), "error", text_of(event.get("message")))
            self._failed = True
        elif kind == "thread_rolled_back":
            run.add_state(self._key(kind), "rewind", without_none(turns=event.get("num_turns")))
        elif kind == "thread_name_updated":
            run.title = text_of(event.get("thread_name")) or run.title
        elif kind in ("exec_command_end", "patch_apply_end", "mcp_tool_call_end"):
            self._calls.report(text_of(event.get("call_id")), event)
        elif kind == "item_completed":
            item = mapping_of(event.get("item"))
            if item.get("type") == "Plan":
                run.add_state(self._key("plan"), "plan", {"text": text_of(item.get("text"))})
            elif item.get("type") in ("CommandExecution", "FileChange"):
                self._calls.report(text_of(item.get("id")), item)
        else:
            return False
        return True

    def _end_turn(self, kind: str, event: Record) -> None:
        """Codex writes `task_complete` for a failed turn too, and some versions do not record the error."""
        run, key, error = self._run, self._key(kind), event.get("error")
        unanswered = run.mid_turn and not event.get("last_agent_message")
        if error:
            details = mapping_of(error)
            run.end_turn(
                key, "error", text_of(error) or text_of(details.get("message") or details.get("codex_error_info"))
            )
        elif event.get("reason") == "budget_limited":
            run.end_turn(key, "error", "The turn used up its token budget.")
        elif kind == "turn_aborted":
            run.end_turn(key, "interrupted")
        elif unanswered and self._limit_reached:
            run.end_turn(key, "error", "A usage limit was reached.")
        elif not self._failed:
            run.end_turn(key, "unanswered" if unanswered else "completed")
        run.begin_turn()

    def _prompt(self, text: str) -> None:
        self._run.add_prompt(self._key("user", text), text)
        self._replying = self._failed = False

    def _reply_text(self, text: str) -> None:
        key = self._key("assistant", text)
        self._reply(key)
        self._run.add_reply_text(key, text)

    def _reply(self, key: object) -> None:
        """Replies have no ids either. One lasts until the model is given something new, or its tokens are counted."""
        if not self._replying:
            self._run.begin_reply(key, self._model, self._provider)
        self._run.add_reasoning("\n\n".join(self._thoughts))
        self._thoughts.clear()
        self._replying, self._failed = True, False

    def _count_tokens(self, counts: Counts | None, source: object) -> None:
        if not counts:
            return
        run = self._run
        if not run.reply or "output_tokens" in run.reply["data"]:  # a reply that showed nothing, such as a compaction
            run.begin_reply(self._key("tokens", source), self._model, self._provider)
        run.set_tokens(*counts)
        self._replying = False

    def _key(self, kind: str, content: Any = "") -> object:
        key = (self._scope, kind, str(content))
        digest = hash(key)  # the texts are too large to keep
        self._repeats[digest] += 1
        return key, self._repeats[digest]
