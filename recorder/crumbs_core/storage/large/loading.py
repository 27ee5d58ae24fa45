"""Makes an abridged bundle from a survey: the events that stand for it, or those that a selection asks for."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.huge_bundles import SELECTED, Abridgement, Selection
from crumbs_core.model.lines import parse_lines
from crumbs_core.storage.decoding import decode_bundle
from crumbs_core.storage.large.survey import Block, Blocks, Survey
from crumbs_core.storage.words import is_selected

MAX_COUNTED = 2000
_VERBATIM = re.compile(r"[\w.-]+")
"""The parts of a word that stand in a stored line as they are."""


def abridged_bundle(bundle_id: str, survey: Survey, source: Blocks, selection: Selection | None) -> Bundle:
    bundle = Bundle(bundle_id, [])
    bundle.overview, bundle.abridged = replace(survey.overview), replace(survey.abridgement)
    bundle.damaged, bundle.torn = list(survey.damaged), survey.torn
    if selection is None:
        bundle.stored = _events(bundle_id, survey.lines)
        return bundle
    bundle.abridged = Abridgement(survey.abridgement.kinds, survey.abridgement.last)
    near = selection.near
    blocks = [block for block in survey.blocks if any(map(selection.allows, block.kinds))]
    later = _matches(bundle_id, source, (block for block in blocks if block.last >= near), selection)
    earlier = _matches(bundle_id, source, (block for block in reversed(blocks) if block.first < near), selection)
    after = (event for events in later for event in events if event.seq >= near)
    before = (event for events in earlier for event in reversed(events) if event.seq < near)
    found = [*islice(after, SELECTED), *islice(before, SELECTED)]
    if selection.words:
        bundle.abridged.matches = len(found) + sum(1 for _ in islice(chain(after, before), MAX_COUNTED - len(found)))
        bundle.abridged.may_match_more = bundle.abridged.matches == MAX_COUNTED
    else:
        counts = (count for block in blocks for kind, count in block.kinds.items() if selection.allows(kind))
        bundle.abridged.matches = sum(counts)
    if all(event.seq != near for event in found):
        around = (block for block in survey.blocks if block.first <= near <= block.last)
        found += [
            one for events in _matches(bundle_id, source, around, Selection()) for one in events if one.seq == near
        ]
    bundle.stored = sorted(found, key=lambda event: event.seq)
    return bundle


def _matches(bundle_id: str, source: Blocks, blocks: Iterable[Block], selection: Selection) -> Iterator[list[Event]]:
    """Yield the matches in each block. Only the lines that have every part of the words are decoded."""
    parts = [part.encode() for word in selection.words for part in _VERBATIM.findall(word)]
    for block in blocks:
        content = source.read(block.start, block.stop)
        if needed := [part for part in parts if part.isascii() or b"\\u" not in content]:
            text = _folded(content)
            if not all(part in text for part in needed):
                continue
            lines = list(zip(content.split(b"\n"), text.split(b"\n"), strict=True))
            for part in needed:
                lines = [line for line in lines if part in line[1]]
            content = b"\n".join(raw for raw, _ in lines)
        yield [event for event in _events(bundle_id, content) if is_selected(event, selection)]


def _folded(content: bytes) -> bytes:
    """ASCII is folded many times faster than other text."""
    if content.isascii():
        return content.lower()
    lines = content.split(b"\n")
    return b"\n".join(
        raw.lower() if raw.isascii() else raw.decode("utf-8", "replace").casefold().encode() for raw in lines
    )


def _events(bundle_id: str, content: bytes) -> list[Event]:
    return decode_bundle(bundle_id, parse_lines(io.BytesIO(content))).stored
