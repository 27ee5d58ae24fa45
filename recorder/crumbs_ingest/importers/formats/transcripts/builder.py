"""Builds one run of a coding agent as the events that all vendors share."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from crumbs_core.model.draft import Draft, Status
from crumbs_core.model.event import mapping_of
from crumbs_ingest.importers.formats.transcripts import tools
from crumbs_ingest.importers.formats.transcripts.edits import Edit, absolute
from crumbs_ingest.importers.formats.transcripts.patches import shell_edits
from crumbs_ingest.importers.formats.transcripts.values import (
    MAX_TEXT,
    Record,
    event_id,
    first_text,
    integer_of,
    truncate,
    truncate_text,
    without_none,
)
from crumbs_recorder._shared.ids import bundle_id

ROOT = "run0"
"""The id of every run's root span."""
TOKEN_FIELDS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
SECONDS_UNTIL_ABANDONED = 3600
"""The seconds of silence after which a run that stopped at an error counts as failed."""
Outcome = Literal["completed", "interrupted", "unanswered", "error"]
_MAX_EDIT = 1_000_000
_MAX_REPEATED_ARGUMENT = 1000  # for an argument that another field or event holds whole
_MAX_TITLE = 120
_MAX_CLOCK_SLIP = 600
_MAX_EVENTS_HELD = 1000
_EVENTS_HELD_BACK = 200


@dataclass
class PendingCall:
    """A tool call, with what is needed to read its result."""

    id: str
    tool: str
    arguments: Any
    category: str
    command: str | None
    folder: str | None
    answered: bool = False

    def edits(self, original: str | None = None) -> list[Edit]:
        """Return what the call changes if it succeeds, going by its arguments."""
        if self.command:
            return shell_edits(self.command, self.folder)
        return tools.intended_edits(self.tool, self.arguments, self.folder, original) if self.category == "edit" else []


class RunBuilder:
    """An event's id is derived from a `key` in the source, and an event whose key has been seen is ignored.

    An event may depend only on the records before it, so that a file which has grown gives the same events and more.
    """

    def __init__(self, vendor: str, run_id: str, *, cid: str | None = None) -> None:
        self.vendor = vendor
        self.cid = cid or run_id
        self.metadata: Record = {"agent": vendor, "run_id": run_id}
        """The root's data."""
        self.title = ""
        self.folder: str | None = None
        self.now: float | None = None
        self.started: float | None = None
        self.clock_is_known = True
        self.mid_turn = False
        """Whether the transcript stops in the middle of a turn."""
        self.events: dict[str, Draft] = {}
        """The events that have not been taken yet."""
        self.ids: set[str] = set()
        self.calls: dict[str, PendingCall] = {}
        self.openings: list[str] = []
        """The events with which a copy of this run can begin: its first prompt and its compactions."""
        self.inherited: set[str] = set()
        """The ids of the events that it copied from the run that it was forked from."""
        self.reply: Draft | None = None
        """The current `llm.call`."""
        self._first_prompt = ""
        self._last_id = ROOT
        """The id of the event that causes the next one."""
        self._model_inputs: list[Draft] = []
        """The prompts and results that the model has not replied to yet."""
        self._settings: Record = {}
        self._plan = tools.PlanTracker()
        self._error: str | None = None
        self._error_event: Draft | None = None
        """The event of an error in the current turn, from which the agent may yet recover."""

    def set_time(self, moment: float | None) -> None:
        """Set the time of the next events. A record that is dated a little before the last one gets that one's time."""
        if moment is not None and not (self.now and 0 < self.now - moment < _MAX_CLOCK_SLIP):
            self.now = moment
            self.started = min(self.started or moment, moment)

    def set_metadata(self, **facts: Any) -> None:
        """Add fields to the root. The first value of each stays."""
        for key, value in facts.items():
            if value and key not in self.metadata and isinstance(value, str):
                self.metadata[key] = truncate(value, 4000)

    def set_folder(self, folder: Any) -> None:
        if folder and isinstance(folder, str):
            self.folder = folder
            self.metadata.setdefault("project", folder)

    def set_option(self, key: object, name: str, value: Any) -> None:
        """Note a branch or a permission mode. The first goes on the root, and each change is a `state` event."""
        if value and isinstance(value, str) and self._settings.get(name) != value:
            if name in self._settings:
                self.add_state(key, name.replace("_", " "), {name: value})
            self._settings[name] = value
            self.set_metadata(**{name: value})

    def add_prompt(self, key: object, text: str) -> None:
        if text.strip() and (event := self._message(key, "user", "user", text, ROOT)):
            if not self._first_prompt:
                self.openings.append(event["id"])
            self._first_prompt = self._first_prompt or text
            self._model_inputs.append(event)
            self._last_id = event["id"]
            self.mid_turn = True
            self._error = None
            self.begin_turn()

    def begin_turn(self) -> None:
        """From here on, a reply is no longer a recovery from the last error."""
        self._error_event = None

    def add_notice(self, key: object, text: str, name: str = "system") -> None:
        """Add text that the vendor's program, not a person, put into the conversation."""
        if text.strip():
            self._message(key, name, "system", text, self._last_id)

    def begin_reply(self, key: object, model: Any = None, provider: Any = None, continues: str | None = None) -> None:
        """Begin a reply, or go back to one. The text and the tool calls that are added next belong to it."""
        data = truncate(without_none(provider=provider or None, model=model or None, continues=continues), 200)
        if event := self._add(key, "llm.call", str(data.get("model", self.vendor)), data, self._last_id):
            if self._model_inputs:
                self._link_inputs(event)
            if not continues:
                self._mark_error_as_retried()
            self._last_id = event["id"]
        self.reply = event or self.events.get(event_id("llm.call", key))

    def add_reasoning(self, text: str) -> None:
        if self.reply and text.strip():
            data = self.reply["data"]
            data["reasoning"] = truncate(f"{data.get('reasoning', '')}\n\n{text}".strip())

    def set_tokens(self, *counts: Any, finish_reason: Any = None) -> None:
        """Set the reply's tokens so far, in the order of `TOKEN_FIELDS`. The input includes cached tokens."""
        if self.reply:
            _raise_counts(self.reply, counts)
            if isinstance(finish_reason, str):
                self.reply["data"]["finish_reason"] = finish_reason[:100]

    def set_side_call_tokens(self, purpose: str, model: str, counts: Iterable[int]) -> None:
        """Set the tokens so far of a further model call that the provider made within the reply."""
        if self.reply:
            reply = self.reply["id"]
            key, provider = (reply, purpose, model), self.reply["data"].get("provider")
            data = truncate(without_none(provider=provider, model=model or None, purpose=purpose, continues=reply), 200)
            self._add(key, "llm.call", model[:200] or self.vendor, data, reply)
            if event := self.events.get(event_id("llm.call", key)):
                _raise_counts(event, counts)

    def add_reply_text(self, key: object, text: str) -> None:
        if text.strip() and self._message(key, "assistant", "assistant", text, self._reply_id):
            self.mid_turn = False

    def add_call(
        self, key: str, tool: str, arguments: Any, *, command: str | None = None, category: str = ""
    ) -> PendingCall:
        if key in self.calls:
            return self.calls[key]
        fields = mapping_of(arguments)
        category = category or tools.category_of(tool, arguments)
        if category == "command" and tools.patch_of(fields):
            category = "edit"
        elif category == "command":
            command = command or tools.command_of(fields)
        folder = absolute(first_text(fields, "workdir", "working_directory", "dir_path") or "", self.folder) or None
        path = tools.path_of(fields) if category in ("read", "edit") else None
        data = without_none(
            category=category,
            arguments=truncate(
                arguments, _MAX_REPEATED_ARGUMENT if category in ("edit", "plan") or command else MAX_TEXT
            ),
            command=command and truncate_text(command),
            path=path and truncate(absolute(path, folder)),
            cwd=folder if command and folder != self.metadata.get("project") else None,
        )
        tool = tool[:200] or "tool"
        call = self.calls[key] = PendingCall(event_id("tool.call", key), tool, arguments, category, command, folder)
        self._add(key, "tool.call", tool, data, self._reply_id)
        if category == "plan" and (plan := self._plan.update(tool, fields)):
            self._add(key, "state", "plan", truncate(plan), call.id)
        self.mid_turn = True
        return call

    def add_result(
        self,
        key: str,
        status: Status,
        output: str,
        *,
        exit_code: int | None = None,
        edits: list[Edit] | None = None,
        subagent: str | None = None,
    ) -> None:
        """`edits` are changes that are known to have been made. Without them, a successful call's arguments count."""
        call = self.calls.get(key) or PendingCall(self._last_id, "unknown tool", None, "other", None, None)
        data = without_none(
            output=truncate_text(output), exit_code=exit_code, subagent=subagent and bundle_id(subagent)
        )
        event = self._add(key, "tool.result", call.tool, data, call.id)
        if not event:
            return
        event["status"] = status
        if subagent:
            event["links"] = [{"cid": subagent, "id": ROOT}]
        self._model_inputs.append(event)
        self._last_id = event["id"]
        self.mid_turn = status != "denied"
        call.answered = True
        if status == "denied":
            self.add_decision(key, "permission", "denied")
        if not edits and exit_code and call.command:
            self.add_edits(call, shell_edits(call.command, call.folder, failed=True), "unknown")
        if edits is None and status == "ok":
            edits = call.edits()
        self.add_edits(call, edits or [], "ok")

    def add_edits(self, call: PendingCall, edits: list[Edit], status: Status) -> None:
        for number, edit in enumerate(edits):
            data = truncate(without_none(**edit._asdict()), _MAX_EDIT)
            if event := self._add((call.id, number), "file.edit", edit.path[:1000], data, call.id):
                event["status"] = status

    def add_decision(self, key: str, name: str, outcome: str) -> None:
        """Add the answer to a call that needed permission."""
        call = self.calls.get(key)
        data = without_none(outcome=outcome, tool=call and call.tool)
        self._add((key, outcome), "decision", name, data, call.id if call else self._last_id)

    def add_compaction(self, key: object, **facts: Any) -> None:
        self.add_state(key, "compaction", without_none(**facts))
        self.openings.append(event_id("state", ("compaction", key)))

    def end_turn(self, key: object, outcome: Outcome, reason: str = "") -> None:
        """An error becomes a `retry` if the model replies again within the turn. Errors in a row end it once."""
        data = without_none(outcome=outcome, reason=reason or None)
        if outcome != "error":
            self.add_state(key, "turn ended", data)
            self._error_event = None
        elif self._error_event:
            self._error_event["data"] |= truncate(data)
        else:
            self._error_event = self.add_state(key, "turn ended", data)
        self.mid_turn = False
        self._error = (reason or outcome) if outcome == "error" else None

    def add_state(self, key: object, name: str, data: Record) -> Draft | None:
        return self._add((name, key), "state", name, truncate(data), self._last_id)

    def add_gap(self, damaged: Record) -> None:
        data = {"reason": f"line {damaged.get('line')} of the transcript cannot be read", "lost": 1}
        self._add(damaged.get("line"), "gap", "damaged line", data, ROOT)

    @property
    def is_full(self) -> bool:
        """Whether the reader should yield the run before reading further, so that a long run is never held whole."""
        return len(self.events) >= _MAX_EVENTS_HELD

    def take_events(self, *, last: bool) -> list[Draft]:
        """Remove and return the events. Until the run is read to its end the newest stay, as they may still grow."""
        ids = list(self.events) if last else list(self.events)[:-_EVENTS_HELD_BACK]
        taken = [self.events.pop(each) for each in ids]
        self.calls = {key: call for key, call in self.calls.items() if not call.answered or call.id in self.events}
        return taken

    def root(self, *, last: bool) -> Draft:
        """Return the root span. It stays open during a turn, and after an error while the agent may yet retry."""
        origin = self.metadata.get("subagent_of") or self.metadata.get("forked_from")
        root: Draft = {
            "cid": self.cid,
            "id": ROOT,
            "kind": "span",
            "name": self.root_name(self.title or self._first_prompt),
            "ts": self.started,
            "ts_inferred": not self.clock_is_known,
            "data": dict(self.metadata),
            "session": bundle_id(origin or self.cid),
            "service": self.vendor,
        }
        if origin:
            root["links"] = [{"cid": origin, "id": ROOT}]
        if last and self._error and time.time() - (self.now or 0) > SECONDS_UNTIL_ABANDONED:
            root["status"], root["data"]["error"] = "error", truncate(self._error, 1000)
        elif self.mid_turn or self._error or not last:
            root["phase"] = "start"
        else:
            root["status"] = "ok"
        return root

    def root_name(self, text: str) -> str:
        """Make the root's name from a title or a prompt. Joining lines would change what redaction sees."""
        line = text.strip().partition("\n")[0].strip()
        if len(line) > _MAX_TITLE:
            line = truncate(line, _MAX_TITLE).partition("<cut: ")[0].rstrip() + "…"
        return line or f"{self.vendor} run"

    @property
    def _reply_id(self) -> str:
        return self.reply["id"] if self.reply else self._last_id

    def _link_inputs(self, reply: Draft) -> None:
        """Make the last prompt, or else the last result, a reply's parent, and link the other inputs."""
        inputs, self._model_inputs = self._model_inputs, []
        prompts = [event for event in inputs if event["kind"] == "message"]
        reply["parent"] = (prompts or inputs)[-1]["id"]
        reply["links"] = [{"cid": self.cid, "id": event["id"]} for event in inputs if event["id"] != reply["parent"]]
        began = inputs[-1]["ts"]
        if self.now and began and began <= self.now:
            reply["ts"], reply["duration_ms"] = began, (self.now - began) * 1000

    def _mark_error_as_retried(self) -> None:
        if self._error_event:
            self._error_event["name"] = "retry"
            del self._error_event["data"]["outcome"]
        self._error_event = self._error = None

    def _message(self, key: object, name: str, role: str, text: str, parent: str) -> Draft | None:
        return self._add((role, key), "message", name, {"role": role, "text": truncate_text(text)}, parent)

    def _add(self, key: object, kind: str, name: str, data: Record, parent: str) -> Draft | None:
        if (new := event_id(kind, key)) in self.ids:
            return None
        self.ids.add(new)
        self.events[new] = {
            "cid": self.cid,
            "id": new,
            "kind": kind,
            "name": name,
            "data": data,
            "parent": parent,
            "ts": self.now,
        }
        return self.events[new]


def _raise_counts(call: Draft, counts: Iterable[Any]) -> None:
    """A reply's counts are repeated as it grows, so the largest of each is kept."""
    for field, count in zip(TOKEN_FIELDS, map(integer_of, counts), strict=False):
        if count is not None and (count or field in TOKEN_FIELDS[:2]):
            call["data"][field] = max(count, call["data"].get(field, 0))
