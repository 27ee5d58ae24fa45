"""What the browser script could not record of recent pages, and why."""

import time

from crumbs_core.model.keys import PAGE_LIMIT_KEY
from crumbs_core.model.kinds import UiRecording
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import name, quote
from crumbs_mcp._source import Source, with_source

_RECENT_SECONDS = 7 * 86_400
_EVENTS_READ = 50
_PAGES_SHOWN = 5


@with_source
def page_limits(source: Source) -> list[str]:
    """A sentence for each page that was not recorded, and for each thing that replays lack, the newest first."""
    sentences: dict[str, str] = {}
    references = source.references(PAGE_LIMIT_KEY, after=time.time() - _RECENT_SECONDS, limit=_EVENTS_READ)
    for _, event in source.referenced(references):
        page = name(UiRecording.url.of(event).partition("?")[0], 120)
        when = phrases.moment(event.ts)
        if reason := UiRecording.not_recorded.of(event):
            text = f"{page} had no replay at {when}: {quote(reason, 200)}. Its actions, requests and errors are kept."
            sentences.setdefault(page, text)
        elif lacks := UiRecording.lacks.of(event):
            sentences.setdefault(lacks, f"The replay of {page} at {when} lacks {quote(lacks, 200)}.")
    return list(sentences.values())[:_PAGES_SHOWN]
