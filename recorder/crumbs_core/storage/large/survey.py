"""What one pass over a large bundle learns: its totals, where its events lie, and those that a summary needs."""

import io
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple, Protocol

from crumbs_core.model.huge_bundles import Abridgement
from crumbs_core.model.lines import parse_line, parse_lines
from crumbs_core.model.overview import Overview
from crumbs_core.storage.decoding import decode_bundle, decode_event

BLOCK_BYTES = 2**18
FIRST_BYTES, CHOSEN_BYTES, LAST_BYTES = 2**20, 4 * 2**20, 3 * 2**20
"""About so much is kept of a bundle's beginning, of its middle and of its end."""


class Blocks(Protocol):
    """A bundle as it was at one moment, in blocks of whole lines. What a place is, the store decides."""

    def places(self) -> Iterable[tuple[int, int]]:
        """Yield where each block of about `BLOCK_BYTES` starts and stops."""

    def read(self, start: int, stop: int) -> bytes: ...


class Block(NamedTuple):
    start: int
    stop: int
    size: int
    first: int
    last: int
    """These two are its lowest and its highest seq."""
    kinds: dict[str, int]


@dataclass
class Survey:
    overview: Overview = field(default_factory=Overview)
    abridgement: Abridgement = field(default_factory=Abridgement)
    blocks: list[Block] = field(default_factory=list)
    damaged: list[int] = field(default_factory=list)
    torn: bool = False
    lines: bytes = b""
    """The events that stand for the bundle."""


def make_survey(bundle_id: str, source: Blocks) -> Survey:
    """Raises `NewerFormat`."""
    from crumbs_core.storage.large.examples import Examples  # only a bundle's first reader needs the rules for logs

    survey, examples, number = Survey(), Examples(), 0
    for start, stop in source.places():
        content, events = source.read(start, stop), []
        for line in parse_lines(io.BytesIO(content)):
            number += 1
            if event := decode_event(bundle_id, line):
                events.append(event)
                survey.overview.add(event)
                examples.add(event)
            elif line.torn:
                survey.torn = True
            else:
                survey.damaged.append(number)
        if seqs := [event.seq for event in events]:
            kinds = dict(Counter([event.kind for event in events]))
            survey.blocks.append(Block(start, stop, len(content), min(seqs), max(seqs), kinds))
    if blocks := survey.blocks:
        beginning, end = _reach(blocks, FIRST_BYTES), _reach(blocks[::-1], LAST_BYTES)
        room = CHOSEN_BYTES * survey.overview.events // sum(block.size for block in blocks)
        kept = examples.choose(survey.overview, _seqs([*beginning, *end]), room)
        survey.lines = b"".join(_lines(source, blocks, kept))
        events = decode_bundle(bundle_id, parse_lines(io.BytesIO(survey.lines))).stored
        survey.abridgement = examples.account(events)
        survey.abridgement.last, survey.abridgement.unbroken_from = max(block.last for block in blocks), end[-1].first
    return survey


def _reach(blocks: Sequence[Block], size: int) -> Sequence[Block]:
    """Return the first blocks, until they have so many bytes."""
    return blocks[: bisect_left(list(accumulate(block.size for block in blocks)), size) + 1]


def _seqs(blocks: Iterable[Block]) -> set[int]:
    """A wrong seq on an edited line must not make a block's range endless."""
    return {seq for block in blocks for seq in range(block.first, block.last + 1)[: block.size]}


def _lines(source: Blocks, blocks: list[Block], seqs: set[int]) -> Iterator[bytes]:
    in_order = sorted(seqs)
    for block in blocks:
        if bisect_left(in_order, block.first) < bisect_right(in_order, block.last):
            for raw in io.BytesIO(source.read(block.start, block.stop)):
                if type(seq := (parse_line(raw) or {}).get("seq")) is int and seq in seqs:
                    yield raw
