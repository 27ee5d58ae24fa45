"""One run of a coding agent, built step by step into the events that all vendors share."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from crumbs_core.model.draft import Draft, Status
from crumbs_ingest.importers.formats.transcripts import tools
from crumbs_ingest.importers.formats.transcripts.edits import Edit, absolute
from crumbs_ingest.importers.formats.transcripts.patches import shell_edits
from crumbs_ingest.importers.formats.transcripts.values import (
    MAX_TEXT,
    Record,
    bounded,
    bounded_text,
    event_id,
    first_text,
    integer,
    mapping,
    present,
)
from crumbs_recorder._shared.ids import bundle_id

ROOT = "run0"
"""The id of every run's root span."""
TOKEN_FIELDS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
GIVEN_UP_AFTER = 3600
"""The seconds of silence after which a run that stopped at an error counts as failed."""
Outcome = Literal["completed", "interrupted", "unanswered", "error"]
_MAX_EDIT = 1_000_000
_MAX_REPEATED = 1000  # of an argument that a `file.edit` or a plan holds whole
_MAX_TITLE = 120
_CLOCK_SLIP = 600
_EVENTS_HELD = 1000
_EVENTS_GROWING = 200


@dataclass
class Call:
    """A tool call, as its result needs it."""

    id: str
    tool: str
    arguments: Any
    category: str
    command: str | None
    folder: str | None
    answered: bool = False

    def edits(self, original: str | None = None) -> list[Edit]:
        """What it changes if it succeeds, going by its arguments."""
        if self.command:
            return shell_edits(self.command, self.folder)
        return tools.intended_edits(self.tool, self.arguments, self.folder, original) if self.category == "edit" else []


class Run:
    """Each step takes a `key` from the source, from which its id follows; a step whose key has been seen is ignored.

    A step may rest only on records before it, so that a file which has grown gives the same events and then more.
    """

    def __init__(self, vendor: str, run_id: str, *, cid: str | None = None) -> None:
        self.vendor = vendor
        self.cid = cid or run_id
        self.about: Record = {"agent": vendor, "run_id": run_id}
        """The root's data."""
        self.title = ""
        self.folder: str | None = None
        self.now: float | None = None
        self.started: float | None = None
        self.clock_is_known = True
        self.busy = False
        """Whether the transcript stops in the middle of a turn."""
        self.events: dict[str, Draft] = {}
        """Those that have not been taken yet."""
        self.ids: set[str] = set()
        self.calls: dict[str, Call] = {}
        self.openings: list[str] = []
        """The events with which a copy of this run can begin: its first prompt and its compactions."""
        self.inherited: set[str] = set()
        """The ids of the events that it copied from the run that it was forked from."""
        self.reply: Draft | None = None
        self._asked = ""
        self._last = ROOT
        self._unseen: list[Draft] = []
        self._settings: Record = {}
        self._plan = tools.Plan()
        self._error: str | None = None
        self._failure: Draft | None = None
        """The event of an error in the current turn, from which the agent may yet recover."""

    def at(self, moment: float | None) -> None:
        """Set the time of the next steps. A record that is dated a little before its place keeps its place."""
        if moment is not None and not (self.now and 0 < self.now - moment < _CLOCK_SLIP):
            self.now = moment
            self.started = min(self.started or moment, moment)

    def describe(self, **facts: Any) -> None:
        """Facts for the root. The first value of each stays."""
        for key, value in facts.items():
            if value and isinstance(value, str):
                self.about.setdefault(key, bounded(value, 4000))

    def enter(self, folder: Any) -> None:
        if folder and isinstance(folder, str):
            self.folder = folder
            self.about.setdefault("project", folder)

    def setting(self, key: object, name: str, value: Any) -> None:
        """A branch or a permission mode: the first is a fact of the root, and each change is a state."""
        if value and isinstance(value, str) and self._settings.get(name) != value:
            if name in self._settings:
                self.state(key, name.replace("_", " "), {name: value})
            self._settings[name] = value
            self.describe(**{name: value})

    def prompt(self, key: object, words: str) -> None:
        if words.strip() and (event := self._message(key, "user", "user", words, ROOT)):
            if not self._asked:
                self.openings.append(event["id"])
            self._asked = self._asked or words
            self._unseen.append(event)
            self._last, self.busy, self._error = event["id"], True, None
            self.begin_turn()

    def begin_turn(self) -> None:
        """From here on, a reply is no longer a recovery from the last error."""
        self._failure = None

    def notice(self, key: object, words: str, name: str = "system") -> None:
        """Text that the vendor's program, not a person, put into the conversation."""
        if words.strip():
            self._message(key, name, "system", words, self._last)

    def ask_model(self, key: object, model: Any = None, provider: Any = None, continues: str | None = None) -> None:
        """Begin a reply, or go back to one. What `say` and `call` add belongs to it."""
        data = bounded(present(provider=provider or None, model=model or None, continues=continues), 200)
        if event := self._add(key, "llm.call", str(data.get("model", self.vendor)), data, self._last):
            if self._unseen:
                prompts = [item for item in self._unseen if item["kind"] == "message"]
                event["parent"] = (prompts or self._unseen)[-1]["id"]
                others = [item["id"] for item in self._unseen if item["id"] != event["parent"]]
                event["links"] = [{"cid": self.cid, "id": other} for other in others]
                if self.now and (began := self._unseen[-1]["ts"]) and began <= self.now:
                    event["ts"], event["duration_ms"] = began, (self.now - began) * 1000
            if self._failure and not continues:
                self._failure["name"] = "retry"
                del self._failure["data"]["outcome"]
            if not continues:
                self._failure = self._error = None
            self._unseen, self._last = [], event["id"]
        self.reply = event or self.events.get(event_id("llm.call", key))

    def think(self, words: str) -> None:
        if self.reply and words.strip():
            data = self.reply["data"]
            data["reasoning"] = bounded(f"{data.get('reasoning', '')}\n\n{words}".strip())

    def spend(self, *counts: Any, finish_reason: Any = None) -> None:
        """The reply's tokens so far, in the order of `TOKEN_FIELDS`. The input includes what came from a cache."""
        if self.reply:
            _raise_counts(self.reply, counts)
            if isinstance(finish_reason, str):
                self.reply["data"]["finish_reason"] = finish_reason[:100]

    def spend_aside(self, purpose: str, model: str, counts: Iterable[int]) -> None:
        """The tokens so far of a further model call that the provider made within the reply."""
        if self.reply:
            reply = self.reply["id"]
            key, provider = (reply, purpose, model), self.reply["data"].get("provider")
            data = bounded(present(provider=provider, model=model or None, purpose=purpose, continues=reply), 200)
            self._add(key, "llm.call", model[:200] or self.vendor, data, reply)
            if event := self.events.get(event_id("llm.call", key)):
                _raise_counts(event, counts)

    def say(self, key: object, words: str) -> None:
        if words.strip() and self._message(key, "assistant", "assistant", words, self._producer):
            self.busy = False

    def call(self, key: str, tool: str, arguments: Any, *, command: str | None = None, category: str = "") -> Call:
        if key in self.calls:
            return self.calls[key]
        fields = mapping(arguments)
        category = category or tools.category_of(tool, arguments)
        if category == "command" and tools.patch_of(fields):
            category = "edit"
        elif category == "command":
            command = command or tools.command_of(fields)
        folder = absolute(first_text(fields, "workdir", "working_directory", "dir_path") or "", self.folder) or None
        path = tools.path_of(fields) if category in ("read", "edit") else None
        data = present(
            category=category,
            arguments=bounded(arguments, _MAX_REPEATED if category in ("edit", "plan") or command else MAX_TEXT),
            command=command and bounded_text(command),
            path=path and bounded(absolute(path, folder)),
            cwd=folder if command and folder != self.about.get("project") else None,
        )
        tool = tool[:200] or "tool"
        call = self.calls[key] = Call(event_id("tool.call", key), tool, arguments, category, command, folder)
        self._add(key, "tool.call", tool, data, self._producer)
        if category == "plan" and (plan := self._plan.update(tool, fields)):
            self._add(key, "state", "plan", bounded(plan), call.id)
        self.busy = True
        return call

    def result(
        self,
        key: str,
        status: Status,
        output: str,
        *,
        exit_code: int | None = None,
        edits: list[Edit] | None = None,
        subagent: str | None = None,
    ) -> None:
        """`edits` are changes that are known to have been made. Without them, those of a call that went well count."""
        call = self.calls.get(key) or Call(self._last, "unknown tool", None, "other", None, None)
        data = present(output=bounded_text(output), exit_code=exit_code, subagent=subagent and bundle_id(subagent))
        if not (event := self._add(key, "tool.result", call.tool, data, call.id)):
            return
        event["status"] = status
        if subagent:
            event["links"] = [{"cid": subagent, "id": ROOT}]
        self._unseen.append(event)
        self._last, self.busy, call.answered = event["id"], status != "denied", True
        if status == "denied":
            self.decide(key, "permission", "denied")
        if not edits and exit_code and call.command:
            self.edit(call, shell_edits(call.command, call.folder, failed=True), "unknown")
        self.edit(call, edits if edits is not None else call.edits() if status == "ok" else [], "ok")

    def edit(self, call: Call, edits: list[Edit], status: Status) -> None:
        for number, edit in enumerate(edits):
            data = bounded(present(**edit._asdict()), _MAX_EDIT)
            if event := self._add((call.id, number), "file.edit", edit.path[:1000], data, call.id):
                event["status"] = status

    def decide(self, key: str, name: str, outcome: str) -> None:
        """The answer to a call that needed leave."""
        call = self.calls.get(key)
        data = present(outcome=outcome, tool=call and call.tool)
        self._add((key, outcome), "decision", name, data, call.id if call else self._last)

    def compact(self, key: object, **facts: Any) -> None:
        self.state(key, "compaction", present(**facts))
        self.openings.append(event_id("state", ("compaction", key)))

    def end_turn(self, key: object, outcome: Outcome, reason: str = "") -> None:
        """An error becomes a `retry` if the model replies again within the turn. Errors in a row end it once."""
        data = present(outcome=outcome, reason=reason or None)
        if outcome != "error":
            self.state(key, "turn ended", data)
            self._failure = None
        elif self._failure:
            self._failure["data"] |= bounded(data)
        else:
            self._failure = self.state(key, "turn ended", data)
        self.busy, self._error = False, (reason or outcome) if outcome == "error" else None

    def state(self, key: object, name: str, data: Record) -> Draft | None:
        return self._add((name, key), "state", name, bounded(data), self._last)

    def gap(self, damaged: Record) -> None:
        data = {"reason": f"line {damaged.get('line')} of the transcript cannot be read", "lost": 1}
        self._add(damaged.get("line"), "gap", "damaged line", data, ROOT)

    @property
    def full(self) -> bool:
        """Whether its reader should hand it on before reading further, so that a long run is never held whole."""
        return len(self.events) >= _EVENTS_HELD

    def take(self, *, last: bool) -> list[Draft]:
        """The events since the last time. Until the run is read to its end the newest stay, as they may still grow."""
        taken = [self.events.pop(key) for key in list(self.events)[: None if last else -_EVENTS_GROWING]]
        self.calls = {key: call for key, call in self.calls.items() if not call.answered or call.id in self.events}
        return taken

    def root(self, *, last: bool) -> Draft:
        """It is open while a turn is under way, and after an error until it is clear that nobody tried again."""
        origin = self.about.get("subagent_of") or self.about.get("forked_from")
        root: Draft = {
            "cid": self.cid,
            "id": ROOT,
            "kind": "span",
            "name": self.name(self.title or self._asked),
            "ts": self.started,
            "ts_inferred": not self.clock_is_known,
            "data": dict(self.about),
            "session": bundle_id(origin or self.cid),
            "service": self.vendor,
        }
        if origin:
            root["links"] = [{"cid": origin, "id": ROOT}]
        if last and self._error and time.time() - (self.now or 0) > GIVEN_UP_AFTER:
            root["status"], root["data"]["error"] = "error", bounded(self._error, 1000)
        elif self.busy or self._error or not last:
            root["phase"] = "start"
        else:
            root["status"] = "ok"
        return root

    def name(self, words: str) -> str:
        """A title or prompt as the root's name. Its first line stands alone, so that redaction reads it as it was."""
        line = words.strip().partition("\n")[0].strip()
        if len(line) > _MAX_TITLE:
            line = bounded(line, _MAX_TITLE).partition("<cut: ")[0].rstrip() + "…"
        return line or f"{self.vendor} run"

    @property
    def _producer(self) -> str:
        return self.reply["id"] if self.reply else self._last

    def _message(self, key: object, name: str, role: str, words: str, parent: str) -> Draft | None:
        return self._add((role, key), "message", name, {"role": role, "text": bounded_text(words)}, parent)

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
    for field, count in zip(TOKEN_FIELDS, map(integer, counts), strict=False):
        if count is not None and (count or field in TOKEN_FIELDS[:2]):
            call["data"][field] = max(count, call["data"].get(field, 0))
