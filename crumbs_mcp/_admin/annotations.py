"""Tags and notes, which are events added to a bundle afterwards."""

import os
import time
from collections.abc import Iterable
from contextlib import closing
from typing import Any

from crumbs_core.errors import CrumbsError
from crumbs_core.model.draft import Draft
from crumbs_core.storage.interface import Filter
from crumbs_ingest.pipeline.pipeline import Pipeline
from crumbs_mcp._queries.arguments import event_argument
from crumbs_mcp._render.quoting import quote
from crumbs_mcp._source import Source, with_source

MAX_TAG = 100
MAX_NOTE = 64_000


@with_source
def set_tag(source: Source, tag: str, ids: Iterable[str] | None, *, remove: bool = False) -> dict[str, bool]:
    """Add a tag to bundles or remove it, and return whether each changed. Without `ids`, all that have it count."""
    if not 0 < len(tag) <= MAX_TAG or tag != tag.strip() or not tag.isprintable():
        raise CrumbsError(f"A tag is 1 to {MAX_TAG} printable characters, with no space at an end; not {quote(tag)}.")
    tagged = [entry.id for entry in source.entries(Filter(tag=tag))]
    having = set(tagged)
    named = [_writable(source, given) for given in (tagged if ids is None else ids)]
    changed = {cid: cid in having if remove else cid not in having for cid in named}
    if any(changed.values()):
        action = "untag" if remove else "tag"
        pipeline, data = Pipeline(source.store), {action: tag}
        if pipeline.masker.redactor.redact(data) != data:
            raise CrumbsError("That tag would be masked as a secret or personal data, and never match. Choose another.")
        pipeline.write(_note(cid, action, data) for cid, change in changed.items() if change)
    return changed


@with_source
def add_note(source: Source, id: str, text: str, event: str | None = None) -> tuple[str, int]:
    """Add a remark to a bundle, or to one of its events. Returns the bundle's id and the note's seq."""
    text = text.strip()
    if not 0 < len(text) <= MAX_NOTE:
        raise CrumbsError(f"A note needs a text of 1 to {MAX_NOTE} characters.")
    bundle = source.bundle(_writable(source, id))
    draft = _note(bundle.id, "note", {"text": text})
    draft["parent"] = event_argument(bundle, event, "--event").id if event else None
    Pipeline(source.store).write([draft])
    with closing(Source(source.store)) as fresh:
        return bundle.id, fresh.bundle(bundle.id).by_id[draft["id"]].seq


def _writable(source: Source, given: str) -> str:
    if not given.strip():
        raise CrumbsError("The id is empty. `crumbs list` shows the ids.")
    cid = source.resolve(given)
    source.store.check_appendable([cid])
    return cid


def _note(cid: str, name: str, data: dict[str, Any]) -> Draft:
    return {"cid": cid, "id": os.urandom(8).hex(), "kind": "note", "name": name, "data": data, "ts": time.time()}
