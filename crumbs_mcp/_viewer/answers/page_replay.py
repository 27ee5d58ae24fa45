"""The recordings of a page, and the screenshots of a browser test."""

from dataclasses import dataclass
from typing import Literal

from crumbs_core.errors import CrumbsError
from crumbs_core.model.attachments import attachment_key, attachment_ref
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.kinds import UiRecording
from crumbs_core.model.page_recordings import PAGE_MEDIA_TYPE, SCREENSHOTS_LEFT_OUT, names_screenshots
from crumbs_mcp._queries.arguments import event_argument
from crumbs_mcp._source import Source


@dataclass
class PageRecording:
    seq: int
    question: Literal["page", "screenshots"] | None
    """The question whose answer is its content. None if it has none, and `remark` then says why."""
    start: float
    """Milliseconds from the start of the bundle. A page's recording begins before that."""
    end: float
    url: str
    remark: str


def recordings(source: Source, id: str) -> list[PageRecording]:
    """Those with content. If there is none, the last that says why."""
    bundle = source.bundle(id)
    found = [_described(bundle, event) for event in bundle.of(UiRecording)]
    return [one for one in found if one.question] or [one for one in found if one.remark][-1:]


def page(source: Source, id: str, e: str) -> str:
    """The JSON of a page's recording."""
    return _content(source, id, e, "page")


def screenshots(source: Source, id: str, e: str) -> str:
    """The JSON of a test's screenshots. This is a question of its own, since not every reader may see them."""
    return _content(source, id, e, "screenshots")


def recording_answers(source: Source, bundle: Bundle) -> dict[str, object]:
    """For an exported page."""
    if not bundle.of(UiRecording):
        return {}
    found = recordings(source, bundle.id)
    answers: dict[str, object] = {"recordings": found}
    for one in found:
        if one.question:
            answers[f"{one.question} {one.seq}"] = _content(source, bundle.id, str(one.seq), one.question)
    return answers


def _content(source: Source, id: str, e: str, question: str) -> str:
    bundle = source.bundle(id)
    event = event_argument(bundle, e, "e")
    key = attachment_key(bundle.id, event.record)
    if not (key and isinstance(event, UiRecording) and _described(bundle, event).question == question):
        raise CrumbsError(f"Event e{event.seq} has no such recording.")
    if (stored := source.reader.attachments([key]).get(key)) is None:
        raise CrumbsError(f"The recording of e{event.seq} is missing or was changed. `crumbs verify` says which.")
    return stored.decode(errors="replace")


def _described(bundle: Bundle, event: UiRecording) -> PageRecording:
    at = (event.ts - bundle.overview.started) * 1000
    described = PageRecording(event.seq, None, at + (event.from_ms or 0), at + (event.until_ms or 0), event.url, "")
    ref, marker = attachment_ref(event.record), event.record.get("attachment")
    if names_screenshots(event.record):
        described.question = "screenshots"
    elif ref and ref.media_type == PAGE_MEDIA_TYPE:
        described.question = "page"
        described.remark = event.lacks and f"It lacks {event.lacks}."
    elif marker == SCREENSHOTS_LEFT_OUT:
        described.remark = "The screenshots were left out, since pixels cannot be redacted. --screenshots exports them."
    elif reason := event.not_recorded or (isinstance(marker, str) and marker):
        described.remark = f"The page has no replay: {reason}."
    return described
