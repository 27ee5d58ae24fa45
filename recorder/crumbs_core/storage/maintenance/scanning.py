"""Turns what any kind of store holds into the texts in which a person's value is looked for."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import orjson

from crumbs_core.model.attachments import attachment_ref
from crumbs_core.model.excerpts import SUSPECTS_KEY
from crumbs_core.model.lines import Line
from crumbs_core.storage.maintenance.interface import StoredText


def bundle_texts(cid: str, lines: Iterable[Line], attachments: Iterable[tuple[str, bytes]]) -> Iterator[StoredText]:
    """Yield the lines, and then the attachments, which are given with their digests."""
    named_at: dict[str, int] = {}
    for number, line in enumerate(lines, 1):
        if ref := attachment_ref(line.record):
            named_at.setdefault(ref.sha256, number)
        yield StoredText(cid, number, line.raw, line.record)
    for digest, content in attachments:
        yield StoredText(cid, named_at.get(digest), content, None)


def suspect_texts(received_commits: Mapping[str, Mapping[str, Any]]) -> Iterator[StoredText]:
    """The suspects that came with an export quote values of passing runs, whose calls did not come."""
    for cid, about in received_commits.items():
        if SUSPECTS_KEY in about:
            yield StoredText(cid, None, orjson.dumps(about[SUSPECTS_KEY]), None)
