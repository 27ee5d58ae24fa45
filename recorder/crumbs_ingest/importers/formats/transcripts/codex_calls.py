"""Reads Codex's tool calls: their outcome, which it states in several ways, and the edits that they made."""

import re
from collections import defaultdict
from typing import Any

from crumbs_core.model.draft import Status
from crumbs_core.model.event import mapping_of, text_of
from crumbs_ingest.importers.formats.transcripts.builder import PendingCall, RunBuilder
from crumbs_ingest.importers.formats.transcripts.edits import Edit, absolute, diff_edits, whole_file_edit
from crumbs_ingest.importers.formats.transcripts.patches import PATCH_START, patch_edits, shell_edits
from crumbs_ingest.importers.formats.transcripts.records import parse
from crumbs_ingest.importers.formats.transcripts.values import Record, content_text, integer_of

_HEADER = re.compile(
    r"Exit code: |Command: |Chunk ID: |Wall time: |Process (?:exited|running) |Script (?:comp|fail|run)"
)
_EXIT = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,10})\r?$", re.MULTILINE)
_RUNNING = re.compile(r"^Process running with session ID (\d+)", re.MULTILINE)
_INNER_EXIT = re.compile(r'^\{.{0,200}?"exit_code": ?(-?\d{1,10})', re.MULTILINE)
_DENIED = re.compile(
    r".{0,200}?(?:rejected by (?:the )?user|rejected by configuration)|patch rejected|approval policy is "
)
_FAILED = re.compile(
    r"apply_patch verification failed|aborted|(?:\w+ )?failed\b|execution error|unsupported call|err(?:or)?:|"
    r"command timed out|invalid patch",
    re.IGNORECASE,
)
_APPLIED = "Success. Updated the following files"
_STRING = r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'|`(?:[^`\\]++|\\.)*+`"""
_LITERAL = re.compile(rf"""(?:["']?\b(cmd|command|workdir)["']?\s*:\s*|(String\.raw))?({_STRING})""", re.DOTALL)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


class CallTracker:
    """Pairs the calls of one run with their outputs, and with the events that report on them in between."""

    def __init__(self, run: RunBuilder) -> None:
        self._run = run
        self._reports: dict[str, list[Record]] = defaultdict(list)
        self._scripts: dict[str, list[Edit]] = {}
        self._processes: dict[str, PendingCall] = {}

    def begin(self, key: str, item: Record) -> None:
        run, given = self._run, item.get("arguments", item.get("input", item.get("action")))
        tool = text_of(item.get("name")) or text_of(item.get("type")).removesuffix("_call")
        arguments = (parse(given) or given) if isinstance(given, str) and "arguments" in item else given
        if tool == "exec" and isinstance(arguments, str):
            command, edits = _read_script(arguments, run.folder)
            self._scripts[key] = edits
            category = "edit" if edits else ""
            run.add_call(key, tool, arguments, command=command, category="command" if command else category)
        else:  # a poll of a process that is still running stands for its command
            process = self._processes.get(str(mapping_of(arguments).get("session_id")))
            run.add_call(key, tool, arguments, command=process.command if process else None)
        if tool in ("web_search", "image_generation"):  # the provider runs it, and no output is recorded
            run.add_result(key, "ok" if item.get("status") == "completed" else "unknown", "")

    def report(self, key: str, event: Record) -> None:
        """What a script does is reported under ids of its own, before the script's output."""
        if key not in self._run.calls:
            # A script that outlasts its call reports its patches during the call that waits for it.
            waiting = (name for name, call in reversed(self._run.calls.items()) if call.tool == "wait")
            key = next(reversed(self._scripts), None) or next(waiting, key)
        if (call := self._run.calls.get(key)) and not call.answered:
            self._reports[key].append(event)

    def finish(self, key: str, item: Record) -> None:
        call, reports = self._run.calls.get(key), self._reports.pop(key, [])
        header, output, code = _read_output(item.get("output", item.get("tools")))
        script, running = self._scripts.pop(key, None), _RUNNING.search(header)
        if running and call:
            self._processes[running[1]] = call
        elif code is None:
            codes = [integer_of(report.get("exit_code")) for report in reports if "exit_code" in report]
            codes = codes or [int(inner) for inner in _INNER_EXIT.findall(output) if script is not None]
            code = next(filter(None, codes), codes[0] if codes else None)
        status = _status(call, header, output, code, reports)
        edits = _edits(call, script, reports, status, header, output)
        spawned = mapping_of(parse(output)).get("agent_id") if call and call.category == "agent" else None
        self._run.add_result(key, status, output, exit_code=code, edits=edits, subagent=text_of(spawned) or None)


def _edits(
    call: PendingCall | None, script: list[Edit] | None, reports: list[Record], status: Status, header: str, output: str
) -> list[Edit]:
    """Return the reported edits, or else those of the call's own text that its outcome confirms."""
    changes = [mapping_of(report.get("changes")) for report in reports if _outcome(report) == "ok"]
    reported = [edit for each in changes for path, change in each.items() for edit in _change(path, mapping_of(change))]
    if not call:
        return reported
    intended = call.edits() if script is None else script
    succeeded = status == "ok"
    if any("changes" in report for report in reports):
        # The reports cover patches, but not what here-documents wrote beside them.
        return reported + [edit for edit in intended if edit.via and succeeded]
    if script is not None:  # a patch that fails ends the script
        completed = header.startswith("Script completed") and not _FAILED.match(output)
        patched = succeeded or completed or _APPLIED in output
    elif call.command:  # the exit status is that of the command line's last part
        patched = _APPLIED in output or (succeeded and not output.strip())
    else:
        patched = succeeded
    return [edit for edit in intended if (succeeded if edit.via else patched)]


def _read_output(given: Any) -> tuple[str, str, int | None]:
    """Return the header, the output and the exit status. Only the header is trusted, as output can say anything."""
    whole = content_text(given.get("content", given.get("output")) if isinstance(given, dict) else given)
    if whole.startswith("{") and "metadata" in (wrapped := mapping_of(parse(whole))) and "output" in wrapped:
        return "", text_of(wrapped["output"]), integer_of(mapping_of(wrapped["metadata"]).get("exit_code"))
    if not _HEADER.match(whole):
        return "", whole, None
    header, _, output = whole.partition("\nOutput:")
    codes = _EXIT.findall(header)
    return header, output.lstrip("\r\n"), int(codes[-1]) if codes else None


def _outcome(report: Record) -> Status:
    result = mapping_of(report.get("result"))
    if report.get("status") == "declined":
        return "denied"
    failed = report.get("status") == "failed" or report.get("success") is False
    return "error" if failed or "Err" in result or mapping_of(result.get("Ok")).get("isError") else "ok"


def _status(call: PendingCall | None, header: str, output: str, code: int | None, reports: list[Record]) -> Status:
    outcomes, script_failed = set(map(_outcome, reports)), header.startswith("Script failed")
    message = output.removeprefix("Script error:\n") if script_failed or not (header or code is not None) else ""
    if "denied" in outcomes or _DENIED.match(message):
        return "denied"
    if _RUNNING.search(header) or header.startswith("Script running"):
        return "unknown"
    if code or script_failed or "error" in outcomes or _FAILED.match(message):
        return "error"
    if code == 0 or outcomes or output.startswith((_APPLIED, "Plan updated")):
        return "ok"
    return "ok" if header.startswith("Script completed") and call and not call.command else "unknown"


def _change(path: str, change: Record) -> list[Edit]:
    """Read one file of a patch as it was applied. Unlike the patch itself, this has line numbers."""
    if change.get("type") == "add":
        return [whole_file_edit(path, text_of(change.get("content")), "")]
    if change.get("type") == "delete":
        return [Edit(path, "delete", text_of(change.get("content")) or None)]
    target = text_of(change.get("move_path"))
    moved = [Edit(target, "move", old_path=path)] if target else []
    return moved + diff_edits(target or path, text_of(change.get("unified_diff")))


def _read_script(script: str, folder: str | None) -> tuple[str | None, list[Edit]]:
    """Find the commands and patches among a script's string literals. The script is never run."""
    literals = [
        (field, quoted[1:-1] if raw else _unquote(quoted))
        for field, raw, quoted in _LITERAL.findall(script)
        if not (quoted[0] == "`" and re.search(r"(?<!\\)\$\{", quoted))
    ]
    workdir = next((absolute(value, folder) for field, value in literals if field == "workdir"), folder)
    commands, edits = [], []
    for field, value in literals:
        if field in ("cmd", "command"):
            commands.append(value)
            edits += shell_edits(value, workdir)
        elif value.lstrip().startswith(PATCH_START) and "tools.apply_patch" in script:
            edits += patch_edits(value, folder)
    return "\n".join(commands) or None, edits


def _unquote(quoted: str) -> str:
    def character(escape: re.Match[str]) -> str:
        return chr(int(escape[1][1:], 16)) if len(escape[1]) > 1 else _ESCAPED.get(escape[1], escape[1])

    return _ESCAPE.sub(character, quoted[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
