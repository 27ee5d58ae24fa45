"""OpenCode: sessions, messages and parts that change in place, in SQLite, in files, or in one exported document."""

import os
from collections.abc import Iterator
from pathlib import Path

from crumbs_core.model.draft import Status
from crumbs_ingest.importers.file import File
from crumbs_ingest.importers.formats.transcripts.edits import Edit, located, unified_diff
from crumbs_ingest.importers.formats.transcripts.opencode_storage import Message, sessions
from crumbs_ingest.importers.formats.transcripts.records import skip_unknown
from crumbs_ingest.importers.formats.transcripts.run import Call, Run
from crumbs_ingest.importers.formats.transcripts.values import Record, first_text, integer, mapping, seconds, text

NAME = "opencode"
PATTERNS = ("opencode*.db", "storage/session/*/*.json")
RESUME = ("opencode", "--session", "{}")

_IGNORED = ("step-start", "patch", "snapshot", "agent", "subtask", "retry", "file")
_DENIED = ("user rejected permission", "user has specified a rule", "user dismissed")


def home() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "opencode"


def opens(record: Record) -> bool:
    session = mapping(record.get("info", record))
    return text(session.get("id")).startswith("ses_") and "time" in session


def read(file: File) -> Iterator[Run]:
    for session, messages in sessions(file):
        run = Run(NAME, text(session.get("id")))
        if not text(session.get("title")).startswith(("New session - ", "Child session - ")):
            run.title = text(session.get("title"))
        run.at(seconds(mapping(session.get("time")).get("created")))
        run.enter(session.get("directory"))
        run.describe(version=session.get("version"), subagent_of=session.get("parentID"))
        for message in messages:
            run.at(seconds(mapping(message.info.get("time")).get("created")))
            run.enter(mapping(message.info.get("path")).get("cwd"))
            if message.info.get("role") == "user":
                _prompt(run, message)
            else:
                _reply(file, run, message, followed=message is not messages[-1])
            if run.full:
                yield run
        yield run


def _prompt(run: Run, message: Message) -> None:
    key, words = message.info.get("id"), []
    for part in message.parts:
        if part.get("type") == "compaction":
            run.compact(key, trigger="auto" if part.get("auto") else "manual")
        elif part.get("type") == "text" and not part.get("synthetic"):
            words.append(text(part.get("text")))
        elif text(part.get("mime")).startswith("image/"):
            words.append("<image dropped>")
    run.prompt(key, "\n".join(words))


def _reply(file: File, run: Run, message: Message, *, followed: bool) -> None:
    info, parts = message
    key, error = info.get("id"), mapping(info.get("error"))
    done = followed or bool(error or mapping(info.get("time")).get("completed"))
    run.ask_model(key, text(info.get("modelID")), text(info.get("providerID")))
    steps = [part for part in parts if part.get("type") == "step-finish"]
    if counts := [_tokens(each["tokens"]) for each in steps or [info] if each.get("tokens")]:
        run.spend(*map(sum, zip(*counts, strict=True)))
    run.spend(finish_reason=(finish := info.get("finish") or (steps and steps[-1].get("reason"))))
    for part in parts:
        kind = part.get("type")
        if kind == "tool":
            _tool(run, part)
        elif kind in ("text", "reasoning"):
            # Text grows in place, and what is stored cannot.
            if not (done or part is not parts[-1] or mapping(part.get("time")).get("end")):
                run.busy = True
            elif kind == "reasoning":
                run.think(text(part.get("text")))
            elif info.get("summary") is True:
                run.notice(part.get("id"), text(part.get("text")), "compaction")
            else:
                run.say(part.get("id"), text(part.get("text")))
        elif kind != "step-finish" and kind not in _IGNORED:
            skip_unknown(file, kind)
    run.at(seconds(mapping(info.get("time")).get("completed")))
    if error.get("name") == "MessageAbortedError":
        run.end_turn(key, "interrupted")
    elif error:
        run.end_turn(key, "error", text(mapping(error.get("data")).get("message") or error.get("name")))
    elif finish == "stop":
        run.end_turn(key, "completed")
    elif finish in ("length", "content-filter", "error"):
        run.end_turn(key, "error", f"The reply ended with the reason {finish}.")


def _tokens(given: object) -> list[int]:
    tokens = mapping(given)
    fresh, output, reasoning = (integer(tokens.get(field)) or 0 for field in ("input", "output", "reasoning"))
    cached, stored = (integer(mapping(tokens.get("cache")).get(field)) or 0 for field in ("read", "write"))
    return [fresh + cached + stored, output + reasoning, cached, stored]


def _tool(run: Run, part: Record) -> None:
    key, state = text(part.get("id")), mapping(part.get("state"))
    if state.get("status") == "pending":  # its arguments are still arriving
        run.busy = True
        return
    times, facts = mapping(state.get("time")), mapping(state.get("metadata"))
    run.at(seconds(times.get("start")))
    call = run.call(key, text(part.get("tool")), state.get("input"))
    if state.get("status") not in ("completed", "error"):
        return
    run.at(seconds(times.get("end")))
    output, code = first_text(state, "error", "output") or "", integer(facts.get("exit"))
    status: Status = "ok"
    if state["status"] == "error":
        status = "denied" if any(words in output[:200] for words in _DENIED) else "error"
    elif code or call.tool == "invalid":
        status = "error"
    elif call.command and code is None:
        status = "unknown"
    subagent = text(facts.get("sessionId")) if call.category == "agent" else ""
    edits = _edits(call, facts) if status == "ok" else None
    run.result(key, status, output, exit_code=code, edits=edits, subagent=subagent or None)


def _edits(call: Call, facts: Record) -> list[Edit]:
    whole = mapping(facts.get("filediff"))
    edits = call.edits(first_text(whole, "before"))
    if call.category != "edit" or len(edits) != 1:
        return edits
    edit = edits[0]._replace(path=text(facts.get("filepath") or whole.get("file")) or edits[0].path)
    if edit.whole_file:
        return [edit._replace(change="update") if facts.get("exists") else edit]
    return located(edit, unified_diff(edit.path, text(facts.get("diff"))))
