"""Tags and notes, which are events added to a bundle afterwards."""

import os
import time
from collections.abc import Iterable
from typing import Any

from crumbs_core.errors import CrumbsError
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.draft import Draft
from crumbs_core.storage.files.index.catalog import Filter
from crumbs_ingest.pipeline.writer import Writer
from crumbs_mcp._queries.arguments import event_argument
from crumbs_mcp._queries.asking import with_source
from crumbs_mcp._render.quoting import one_line, quote
from crumbs_mcp._source import Source

MAX_TAG = 100
MAX_NOTE = 64_000


@with_source
def set_tag(source: Source, tag: str, ids: Iterable[str] | None, *, remove: bool = False) -> dict[str, bool]:
    """Put a tag on bundles or take it off; without `ids`, off all that have it. Says of each whether it changed."""
    if not 0 < len(tag) <= MAX_TAG or tag != tag.strip() or not tag.isprintable():
        raise CrumbsError(f"A tag is 1 to {MAX_TAG} printable characters, with no space at an end; not {quote(tag)}.")
    tagged = [entry.id for entry in source.catalog().entries(Filter(tag=tag))]
    having = set(tagged)
    named = [_writable(source, given) for given in (tagged if ids is None else ids)]
    changed = {cid: (cid in having) == remove for cid in named}
    if any(changed.values()):
        action = "untag" if remove else "tag"
        writer, data = Writer(source.store), {action: tag}
        if writer.masker.redactor.redact(data) != data:
            raise CrumbsError("That tag would be masked as a secret or personal data, and never match. Choose another.")
        writer.write(_note(cid, action, data) for cid, change in changed.items() if change)
    return changed


@with_source
def add_note(source: Source, id: str, text: str, event: str | None = None) -> tuple[str, int]:
    """Add a remark to a bundle, or to one of its events. Returns the bundle's id and the note's seq."""
    if not 0 < len(text := text.strip()) <= MAX_NOTE:
        raise CrumbsError(f"A note needs a text of 1 to {MAX_NOTE} characters.")
    bundle = source.bundle(_writable(source, id))
    draft = _note(bundle.id, "note", {"text": text})
    draft["parent"] = event_argument(bundle, event, "--event").id if event else None
    Writer(source.store).write([draft])
    return bundle.id, Bundle.read(bundle.id, source.store.bundle_path(bundle.id)).by_id[draft["id"]].seq


def _writable(source: Source, given: str) -> str:
    """A writer would start a second file for a bundle that someone has put in another folder."""
    if not given.strip():
        raise CrumbsError("The id is empty. `crumbs list` shows the ids.")
    cid, path = source.resolve(given)
    if path != (place := source.store.bundle_path(cid)):
        raise CrumbsError(f"Bundle {cid} cannot be added to where it lies. Move it to {one_line(place, 400)}.")
    return cid


def _note(cid: str, name: str, data: dict[str, Any]) -> Draft:
    return {"cid": cid, "id": os.urandom(8).hex(), "kind": "note", "name": name, "data": data, "ts": time.time()}
