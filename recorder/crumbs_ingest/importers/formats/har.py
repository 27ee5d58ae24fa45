"""HTTP archives: a bundle per file, with an `http.client` per entry."""

import re
from collections.abc import Iterator

from crumbs_core.model.draft import Draft
from crumbs_core.parsing.loose_values import text
from crumbs_ingest.importers.file import File, Refused
from crumbs_ingest.importers.har_entries import entry_drafts

ORDER = 20

_OPENING = re.compile(rb'\s*\{\s*"log"\s*:\s*\{\s*"(?:version|creator|browser|pages|entries|comment|_\w+)"')


def recognise(file: File) -> bool:
    if _OPENING.match(file.head):
        return True
    log = file.document.get("log") if b'"log"' in file.head and isinstance(file.document, dict) else None
    return isinstance(log, dict) and "entries" in log


def read(file: File) -> Iterator[Draft]:
    log = file.whole_document()["log"]
    drafts: list[Draft] = []
    for place, entry in enumerate(log["entries"], 1):
        try:
            drafts += list(entry_drafts(entry, file.digest, f"r{place}", "har0"))
        except (KeyError, TypeError, AttributeError):
            file.skip("not a HAR entry with a method and a URL")
    requests = [draft for draft in drafts if draft["kind"] == "http.client"]
    if not requests:
        raise Refused("it is a HAR file without requests")
    attributes = {
        "creator": text((log.get("creator") or {}).get("name")),
        "pages": [text(page.get("title")) for page in log.get("pages") or []],
    }
    yield {
        "cid": file.digest,
        "id": "har0",
        "kind": "span",
        "name": file.name,
        "data": {"attributes": attributes},
        "status": "error" if any(draft["status"] == "error" for draft in requests) else "ok",
        "ts": min((ts for draft in drafts if (ts := draft["ts"])), default=None),
    }
    yield from drafts
