"""Playwright traces: a bundle per trace, with its actions, requests, console, screenshots and the failure."""

from collections.abc import Iterator
from typing import Any

from crumbs_core.model.draft import Draft, Status
from crumbs_core.parsing.loose_values import number, text
from crumbs_ingest.importers.file import File, Refused
from crumbs_ingest.importers.formats.playwright.archive import TraceArchive, is_trace, open_archive
from crumbs_ingest.importers.formats.playwright.calls import PlaywrightCall, place
from crumbs_ingest.importers.formats.playwright.changes import describe_change
from crumbs_ingest.importers.formats.playwright.screenshots import Screenshot, screenshot_of, screenshots_draft
from crumbs_ingest.importers.formats.playwright.snapshots import Snapshots
from crumbs_ingest.importers.har_entries import entry_drafts
from crumbs_recorder._shared.config import load_config

ORDER = 10

_VERSIONS = range(3, 11)
_ROOT = "trace0"
_LEVELS = {"error": "error", "assert": "error", "warning": "warning", "debug": "debug", "verbose": "debug"}


def recognise(file: File) -> bool:
    return is_trace(file)


def read(file: File) -> Iterator[Draft]:
    with open_archive(file) as archive:
        trace = _Trace(archive.digest)
        for name in archive.names(".trace"):
            trace.read_actions(archive, name)
        for name in archive.names(".network"):
            trace.read_requests(archive, name)
        drafts = sorted([*trace.call_drafts(), *trace.drafts], key=lambda draft: draft["ts"] or 0)
        if not drafts:
            return
        root = trace.root(file.name, drafts)
        if root["ts"] and trace.screenshots and _keeps_screenshots(file):
            ends = [(step["ts"] or 0) * 1000 + took for step in drafts if (took := step.get("duration_ms"))]
            if screenshots := screenshots_draft(archive, trace.screenshots, root, ends):
                file.remark("its screenshots cannot be redacted, so only `--screenshots` exports or shares them")
                drafts.append(screenshots)
    yield root
    yield from drafts


def _keeps_screenshots(file: File) -> bool:
    return not file.store or bool(load_config(file.store.path).table("import", screenshots=True)["screenshots"])


class _Trace:
    def __init__(self, cid: str) -> None:
        self.drafts: list[Draft] = []
        self.screenshots: list[Screenshot] = []
        self._cid = cid
        self._calls: dict[tuple[str, str], PlaywrightCall] = {}
        self._errors: list[dict[str, Any]] = []
        self._title = ""
        self._browser = ""
        self._from_runner = False
        self._version = 0

    def read_actions(self, archive: TraceArchive, name: str) -> None:
        records = list(archive.records(name))
        self._from_runner |= name.endswith("test.trace")
        offset = _clock_offset(records)
        callers = _callers(archive, name)
        snapshots = Snapshots()
        for record in records:
            kind = record.get("type")
            if kind == "action":  # before version 4, one record holds a whole call
                record = record.get("metadata") or record
            call = self._calls.get(key := (name, record.get("callId") or record.get("id") or ""))
            if kind == "context-options":
                self._read_options(record)
            elif kind in ("before", "action") and not record.get("internal"):
                caller = place(record.get("stack")) or callers.get(key[1])
                end = record if kind == "action" else None
                self._calls[key] = PlaywrightCall(f"a{len(self._calls) + 1}", record, offset, end, caller=caller)
            elif kind == "after" and call:
                call.end = record
                call.log += record.get("log") or []
            elif kind == "log" and call:
                call.log.append(record["message"])
            elif kind == "error":
                self._errors.append(record)
            elif kind == "frame-snapshot":
                snapshots.add(record.get("snapshot"))
            elif kind == "screencast-frame":
                self.screenshots.append(screenshot_of(record, name, offset))
            else:
                self._read_output(record.get("metadata") or record, offset)
        acting = {call_id for (trace, call_id), call in self._calls.items() if trace == name and call.acts}
        for before, after in snapshots.around(acting):
            self._calls[name, before.call_id].change = describe_change(before, after)

    def read_requests(self, archive: TraceArchive, name: str) -> None:
        for record in archive.records(name):
            if record.get("type") == "resource-snapshot":
                entry = record["snapshot"]
                archive.fill(entry["request"].get("postData"), name)
                archive.fill(entry.get("response", {}).get("content"), name)
                self.drafts += entry_drafts(entry, self._cid, f"r{len(self.drafts) + 1}", _ROOT)

    def call_drafts(self) -> Iterator[Draft]:
        """The runner and the browser each record a step; it is one event here."""
        steps = {call_id: call for (name, call_id), call in self._calls.items() if name.endswith("test.trace")}
        by_start = {(step.start.get("wallTime"), step.start.get("apiName")): step for step in steps.values()}
        by_start.pop((None, None), None)
        standing = list(steps.values())
        for (name, _), call in self._calls.items():
            if not name.endswith("test.trace"):
                get = call.start.get
                step_id = get("stepId") or (get("callId") if self._version >= 9 else None)
                step = steps.get(step_id or "") or by_start.get((get("wallTime"), get("apiName")))
                if step and not step.browser:
                    step.browser = call
                else:
                    standing.append(call)
        # An error that a test survives was caught, or was a try of an assertion that polls. Runners from before
        # `stepId` was introduced record no error of the test itself.
        outermost = [step for step in steps.values() if not step.start.keys() & {"parentId", "stepId"}]
        failed_step = self._version < 9 and any(step.error for step in outermost)
        counts = self._errors or not self._from_runner or failed_step
        status: Status
        for call in standing:
            name, data = call.describe()
            parent = steps.get(call.start.get("parentId", ""))
            status = "ok" if call.end else "unknown"
            if call.error:
                status = "error" if counts else "unknown"
            yield {
                "cid": self._cid,
                "id": call.id,
                "kind": "ui.action" if call.in_page else "span",
                "name": name,
                "data": data,
                "parent": parent.id if parent else _ROOT,
                "status": status,
                "ts": call.began / 1000 if call.offset else None,
                "duration_ms": call.ended and call.ended - call.began,
                "secrets": call.secrets,
                "unstored": call.fields,
            }
            if change := call.page_change:
                yield {
                    "cid": self._cid,
                    "id": f"c{call.id}",
                    "kind": "ui.change",
                    "name": "page",
                    "data": {"text": change},
                    "parent": call.id,
                    "ts": (call.ended or call.began) / 1000 if call.offset else None,
                }

    def root(self, file_name: str, drafts: list[Draft]) -> Draft:
        failed = [draft for draft in drafts if draft["id"].startswith("a") and draft["status"] == "error"]
        messages = [text(error.get("message")) for error in self._errors]
        if failed and not messages:
            messages = [failed[-1]["data"].get("error", "")]
        without_errors = "passed" if self._from_runner else None  # only a test runner's trace tells of a test
        data = {
            "outcome": "failed" if messages else without_errors,
            "message": "\n".join(dict.fromkeys(messages)),
            "caller": place(self._errors[0].get("stack")) if self._errors else None,
            "attributes": {"browser": self._browser} if self._browser else None,
        }
        times = [(ts, ts + (draft.get("duration_ms") or 0) / 1000) for draft in drafts if (ts := draft["ts"])]
        return {
            "cid": self._cid,
            "id": _ROOT,
            "kind": "test" if self._from_runner else "span",
            "name": self._title or file_name,
            "data": {key: value for key, value in data.items() if value},
            "status": "error" if messages else "ok",
            "ts": times[0][0] if times else None,
            "duration_ms": (max(end for _, end in times) - times[0][0]) * 1000 if times else None,
        }

    def _read_options(self, record: dict[str, Any]) -> None:
        if record.get("version") not in _VERSIONS:
            raise Refused(
                f"it is a Playwright trace of version {record.get('version')}, and this Crumbs reads versions "
                f"{_VERSIONS[0]} to {_VERSIONS[-1]}"
            )
        self._version = max(self._version, record["version"])
        self._title = self._title or text(record.get("title"))
        self._browser = self._browser or text(record.get("browserName"))

    def _read_output(self, record: dict[str, Any], offset: float) -> None:
        kind, params = record.get("type"), record.get("params") or {}
        message = record.get("initializer") or params.get("initializer") or {}
        if kind in ("stdout", "stderr"):
            self._add("log", kind, {"message": text(record.get("text")).rstrip()}, record, offset)
        elif kind == "console" or "ConsoleMessage" in (record.get("class"), params.get("type")):
            message = message or record
            where = message.get("location") or {}
            level = _LEVELS.get(message.get("messageType") or message.get("type", ""), "info")
            data = {"level": level, "message": text(message.get("text"))}
            caller = {"caller": f"{where['url']}:{where.get('lineNumber', 0) + 1}"} if where.get("url") else {}
            self._add("log", "console", data | caller, record, offset)
        elif record.get("method") == "pageError":
            error = (params.get("error") or {}).get("error") or {"message": str(params.get("error"))}
            name = text(error.get("name")) or "Error"
            thrown = {"type": name, "message": text(error.get("message")), "stacktrace": text(error.get("stack"))}
            # Nothing in the page caught it, yet it does not end the test, whose own outcome tells the rest.
            self._add("exception", name, thrown | {"handled": False, "in_page": True}, record, offset)

    def _add(self, kind: str, name: str, data: dict[str, Any], record: dict[str, Any], offset: float) -> None:
        time = number(record.get("time") or record.get("timestamp") or record.get("startTime"))
        self.drafts.append(
            {
                "cid": self._cid,
                "id": f"o{len(self.drafts) + 1}",
                "kind": kind,
                "name": name,
                "data": data,
                "parent": _ROOT,
                "ts": (time + offset) / 1000 if time and offset else None,
            }
        )


def _clock_offset(records: list[dict[str, Any]]) -> float:
    """Found from the first record that gives its time by both clocks."""
    for record in records:
        record = record.get("metadata") or record
        wall, steady = number(record.get("wallTime")), number(record.get("monotonicTime") or record.get("startTime"))
        if wall and steady:
            return wall - steady
    return 0


def _callers(archive: TraceArchive, trace: str) -> dict[str, str]:
    name = trace.removesuffix(".trace") + ".stacks"
    return {
        call if isinstance(call, str) else f"call@{call}": f"{record['files'][frames[0][0]]}:{frames[0][1]}"
        for record in (archive.records(name) if name in archive.names(".stacks") else ())
        for call, frames in record["stacks"]
        if frames
    }
