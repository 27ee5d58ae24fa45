"""What changed on the page after each action, and whether there is a replay of it."""

from collections.abc import Iterator

from crumbs_core.model.attachments import attachment_ref
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.kinds import UiChange, UiRecording
from crumbs_mcp._render.labels import label
from crumbs_mcp._render.page import Page, SectionBody, SectionLine
from crumbs_mcp._render.priorities import Priority, Section
from crumbs_mcp._render.quoting import quote

_MAX_CHANGES = 6


def sections(page: Page) -> Iterator[SectionBody]:
    bundle = page.case.bundle
    yield SectionBody(Section.PAGE_CHANGES, None, [*_changes(bundle), *_recording(page)])


def _changes(bundle: Bundle) -> Iterator[SectionLine]:
    for place, change in enumerate(bundle.of(UiChange)[-_MAX_CHANGES:]):
        action = bundle.by_id.get(change.parent or "")
        text = f"On the page{f' after {label(action)}' if action else ''}: {quote(change.text, 400)}"
        yield SectionLine.citing(Priority.PAGE_CHANGE, text, [change], place)


def _recording(page: Page) -> Iterator[SectionLine]:
    recordings = page.case.bundle.of(UiRecording)
    if any(attachment_ref(recording.record) for recording in recordings):
        command = f"crumbs open {page.case.source.short(page.case.bundle.id)}"
        yield SectionLine(Priority.PAGE_RECORDING, f"A person can watch the page with `{command}`.", recordings)
    elif missing := [recording for recording in recordings if recording.not_recorded]:
        text = f"The page has no replay: {quote(missing[-1].not_recorded, 200)}"
        yield SectionLine.citing(Priority.PAGE_RECORDING, text, missing[-1:])
