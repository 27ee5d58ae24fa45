"""OpenCode: sessions, messages and parts that change in place, in SQLite, in files, or in one exported document."""

import os
from collections.abc import Iterator
from pathlib import Path

from crumbs_core.model.draft import Status
from crumbs_core.model.event import mapping_of, text_of
from crumbs_ingest.importers.file import File
from crumbs_ingest.importers.formats.transcripts.builder import PendingCall, RunBuilder
from crumbs_ingest.importers.formats.transcripts.edits import Edit, diff_edits, locate_replacement
from crumbs_ingest.importers.formats.transcripts.opencode_storage import OpenCodeMessage, sessions
from crumbs_ingest.importers.formats.transcripts.records import skip_unknown
from crumbs_ingest.importers.formats.transcripts.values import Record, first_text, integer_of, parse_timestamp

NAME = "opencode"
PATTERNS = ["opencode*.db", "storage/session/*/*.json"]
RESUME = ["opencode", "--session", "{}"]

_IGNORED = ("step-start", "patch", "snapshot", "agent", "subtask", "retry", "file")
_DENIED = ("user rejected permission", "user has specified a rule", "user dismissed")


def home() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "opencode"


def is_own_record(record: Record) -> bool:
    session = mapping_of(record.get("info", record))
    return text_of(session.get("id")).startswith("ses_") and "time" in session


def read(file: File) -> Iterator[RunBuilder]:
    for session, messages in sessions(file):
        run = RunBuilder(NAME, text_of(session.get("id")))
        if not text_of(session.get("title")).startswith(("New session - ", "Child session - ")):
            run.title = text_of(session.get("title"))
        run.set_time(parse_timestamp(mapping_of(session.get("time")).get("created")))
        run.set_folder(session.get("directory"))
        run.set_metadata(version=session.get("version"), subagent_of=session.get("parentID"))
        for message in messages:
            run.set_time(parse_timestamp(mapping_of(message.info.get("time")).get("created")))
            run.set_folder(mapping_of(message.info.get("path")).get("cwd"))
            if message.info.get("role") == "user":
                _prompt(run, message)
            else:
                _reply(file, run, message, followed=message is not messages[-1])
            if run.is_full:
                yield run
        yield run


def _prompt(run: RunBuilder, message: OpenCodeMessage) -> None:
    key, texts = message.info.get("id"), []
    for part in message.parts:
        if part.get("type") == "compaction":
            run.add_compaction(key, trigger="auto" if part.get("auto") else "manual")
        elif part.get("type") == "text" and not part.get("synthetic"):
            texts.append(text_of(part.get("text")))
        elif text_of(part.get("mime")).startswith("image/"):
            texts.append("<image dropped>")
    run.add_prompt(key, "\n".join(texts))


def _reply(file: File, run: RunBuilder, message: OpenCodeMessage, *, followed: bool) -> None:
    info, parts = message
    key, error = info.get("id"), mapping_of(info.get("error"))
    done = followed or bool(error or mapping_of(info.get("time")).get("completed"))
    run.begin_reply(key, text_of(info.get("modelID")), text_of(info.get("providerID")))
    steps = [part for part in parts if part.get("type") == "step-finish"]
    if counts := [_tokens(each["tokens"]) for each in steps or [info] if each.get("tokens")]:
        run.set_tokens(*map(sum, zip(*counts, strict=True)))
    finish = info.get("finish") or (steps[-1].get("reason") if steps else None)
    run.set_tokens(finish_reason=finish)
    for part in parts:
        kind = part.get("type")
        if kind == "tool":
            _tool(run, part)
        elif kind in ("text", "reasoning"):
            # Text grows in place, but a stored event cannot, so it waits until it is complete.
            if not (done or part is not parts[-1] or mapping_of(part.get("time")).get("end")):
                run.mid_turn = True
            elif kind == "reasoning":
                run.add_reasoning(text_of(part.get("text")))
            elif info.get("summary") is True:
                run.add_notice(part.get("id"), text_of(part.get("text")), "compaction")
            else:
                run.add_reply_text(part.get("id"), text_of(part.get("text")))
        elif kind != "step-finish" and kind not in _IGNORED:
            skip_unknown(file, kind)
    run.set_time(parse_timestamp(mapping_of(info.get("time")).get("completed")))
    if error.get("name") == "MessageAbortedError":
        run.end_turn(key, "interrupted")
    elif error:
        run.end_turn(key, "error", text_of(mapping_of(error.get("data")).get("message") or error.get("name")))
    elif finish == "stop":
        run.end_turn(key, "completed")
    elif finish in ("length", "content-filter", "error"):
        run.end_turn(key, "error", f"The reply ended with the reason {finish}.")


def _tokens(given: object) -> list[int]:
    tokens = mapping_of(given)
    fresh, output, reasoning = (integer_of(tokens.get(field)) or 0 for field in ("input", "output", "reasoning"))
    cached, cache_written = (integer_of(mapping_of(tokens.get("cache")).get(field)) or 0 for field in ("read", "write"))
    return [fresh + cached + cache_written, output + reasoning, cached, cache_written]


def _tool(run: RunBuilder, part: Record) -> None:
    key, state = text_of(part.get("id")), mapping_of(part.get("state"))
    if state.get("status") == "pending":  # its arguments are still arriving
        run.mid_turn = True
        return
    times, facts = mapping_of(state.get("time")), mapping_of(state.get("metadata"))
    run.set_time(parse_timestamp(times.get("start")))
    call = run.add_call(key, text_of(part.get("tool")), state.get("input"))
    if state.get("status") not in ("completed", "error"):
        return
    run.set_time(parse_timestamp(times.get("end")))
    output, code = first_text(state, "error", "output") or "", integer_of(facts.get("exit"))
    status: Status = "ok"
    if state["status"] == "error":
        status = "denied" if any(phrase in output[:200] for phrase in _DENIED) else "error"
    elif code or call.tool == "invalid":
        status = "error"
    elif call.command and code is None:
        status = "unknown"
    subagent = text_of(facts.get("sessionId")) if call.category == "agent" else ""
    edits = _edits(call, facts) if status == "ok" else None
    run.add_result(key, status, output, exit_code=code, edits=edits, subagent=subagent or None)


def _edits(call: PendingCall, facts: Record) -> list[Edit]:
    whole = mapping_of(facts.get("filediff"))
    edits = call.edits(first_text(whole, "before"))
    if call.category != "edit" or len(edits) != 1:
        return edits
    edit = edits[0]._replace(path=text_of(facts.get("filepath") or whole.get("file")) or edits[0].path)
    if edit.whole_file:
        return [edit._replace(change="update") if facts.get("exists") else edit]
    return locate_replacement(edit, diff_edits(edit.path, text_of(facts.get("diff"))))
