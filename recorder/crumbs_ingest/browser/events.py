"""What a page may send. Any script in it can post here, so only known kinds and fields get through, at known sizes."""

import time
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from crumbs_core.model.draft import Draft, Status
from crumbs_core.model.origin import Origin
from crumbs_core.parsing.stacks import parse_stack

MAX_EVENTS = 500
_CLOCK_TOLERANCE_SECONDS = 5.0

TraceId = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
SpanId = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]
Seconds = Annotated[float, Field(ge=0, lt=2**37)]
Word = Annotated[str, Field(max_length=300)]
Text = Annotated[str, Field(max_length=8000)]


class _Checked(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)


class _Action(_Checked):
    action: Literal["click", "submit", "enter", "navigate", "flag", "report"]
    target: Word | None = None
    text: Text | None = None
    url: Text | None = None
    filled: list[Word] | None = Field(None, max_length=50)
    empty: list[Word] | None = Field(None, max_length=50)


class _Change(_Checked):
    text: Text


class _Recording(_Checked):
    url: Text | None = None
    from_ms: int | None = Field(None, ge=-86_400_000, le=86_400_000)
    until_ms: int | None = Field(None, ge=-86_400_000, le=86_400_000)
    not_recorded: Word | None = None
    lacks: Text | None = None


class _Request(_Checked):
    method: Word
    url: Text
    status_code: int | None = Field(None, ge=100, le=999)
    error: Text | None = None


class _Script(_Checked):
    url: Text
    size: int = Field(ge=0, lt=2**53)
    age_ms: float


class _Exception(_Checked):
    type: Word
    message: Text = ""
    stacktrace: Text | None = None
    handled: bool = False
    scripts: list[_Script] = Field([], max_length=20)
    page_age_ms: float | None = None


class _Log(_Checked):
    level: Literal["warning", "error"]
    message: Text
    exception: Word | None = None


class _Gap(_Checked):
    lost: int = Field(ge=1, lt=2**53)


_DATA: dict[str, type[_Checked]] = {
    "ui.action": _Action,
    "ui.change": _Change,
    "ui.recording": _Recording,
    "http.client": _Request,
    "exception": _Exception,
    "log": _Log,
    "gap": _Gap,
}


class _Link(_Checked):
    cid: TraceId
    id: SpanId


def _valid_links(given: list[Any]) -> list[dict[str, str]]:
    """A link comes from a header that the application set, so a bad one does not cost the event."""
    try:
        return [link.model_dump() for link in TypeAdapter(list[_Link]).validate_python(given)]
    except ValidationError:
        return []


class _Event(_Checked):
    cid: TraceId
    id: SpanId
    parent: SpanId | None = None
    links: Annotated[list[Any], Field(max_length=10), AfterValidator(_valid_links)] | None = None
    ts: Seconds
    kind: Literal["ui.action", "ui.change", "ui.recording", "http.client", "exception", "log", "gap"]
    name: Word
    data: dict[str, Any]
    phase: Literal["start"] | None = None
    status: Status | None = None
    duration_ms: float | None = Field(None, ge=0, le=86_400_000)


class Report(_Checked):
    """One request from a page."""

    service: Annotated[str, Field(min_length=1, max_length=100)] = "browser"
    environment: Word | None = None
    session: TraceId | None = None
    sent: Seconds | None = None
    events: list[Any] = Field(max_length=MAX_EVENTS)

    def drafts(self, origin: str) -> list[Draft]:
        """Return the valid events. If the page's clock is wrong, their times are moved to this machine's."""
        skew = time.time() - self.sent if self.sent else 0.0
        if abs(skew) <= _CLOCK_TOLERANCE_SECONDS:
            skew = 0.0
        drafts = []
        for given in self.events:
            try:
                drafts.append(self._draft(_Event.model_validate(given), origin, skew))
            except ValidationError:
                continue
        Origin.named(self.environment).stamp(drafts)
        return drafts

    def _draft(self, event: _Event, origin: str, skew: float) -> Draft:
        data = _DATA[event.kind].model_validate(event.data).model_dump(exclude_none=True)
        if event.kind == "gap":
            event.name, data["reason"] = "events dropped", "the page made more events than it could send"
        elif event.kind == "log" and data["level"] == "error":
            event.status = "error"
        elif event.kind == "exception":
            scripts, page_age_ms = data.pop("scripts"), data.pop("page_age_ms", None)
            if data.get("stacktrace"):
                data["frames"] = _frames(data["stacktrace"], origin, event.ts + skew, scripts, page_age_ms)
        return {
            "cid": event.cid,
            "id": event.id,
            "ts": event.ts + skew,
            "kind": event.kind,
            "name": event.name,
            "data": data,
            "parent": event.parent,
            "links": event.links,
            "phase": event.phase,
            "session": self.session,
            "service": self.service,
            "status": event.status,
            "duration_ms": event.duration_ms,
        }


def _frames(
    stack: str, origin: str, thrown: float, scripts: list[dict[str, Any]], page_age_ms: float | None
) -> list[dict[str, Any]]:
    """The page's own files are named by their path, which is nearer to their place in the project than their URL."""
    frames: list[dict[str, Any]] = parse_stack(stack).get("frames", [])
    by_url = {script["url"]: script for script in scripts}
    for frame in frames:
        url = frame["file"].partition("?")[0]
        known = by_url.get(url, {"size": 0, "age_ms": page_age_ms})
        if url.startswith(("http://", "https://")) and known["age_ms"] is not None:  # the pipeline maps such a frame
            loaded = thrown - known["age_ms"] / 1000
            frame["script"] = {"file": url, "origin": origin, "size": known["size"], "loaded": loaded}
        path = url.removeprefix(f"{origin}/") if origin else url
        # An inline script's URL is that of its page, which is no file.
        frame["file"] = path if path == url or "." in path.rpartition("/")[2] else f"(page) /{path}"
    return [frame for frame in frames if not frame["file"].endswith(("/crumbs.js", "/crumbs-page.js"))]
