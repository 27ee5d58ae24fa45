"""Follows a bundle's hash chain, and finds where and how it breaks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from crumbs_core.model.attachments import attachment_ref
from crumbs_core.model.lines import Line, claimed_hash, follows, is_newer
from crumbs_core.storage.maintenance.problems import Fault


class Break(NamedTuple):
    """A line, counted from 1, and what is wrong there."""

    line: int
    fault: Fault
    facts: dict[str, int]
    later_breaks: tuple[int, ...] = ()


@dataclass
class Chain:
    hashes: list[str] = field(default_factory=list)
    """The hash that each whole line claims."""
    attachments: set[str] = field(default_factory=set)
    """The digests of the attachments that the lines name."""
    first_break: Break | None = None
    torn: bool = False


def read_chain(lines: Iterable[Line]) -> Chain:
    chain = Chain()
    seqs: list[int | None] = []
    breaks: list[int] = []
    first_broken: Line | None = None
    for number, line in enumerate(lines, 1):
        if line.torn:
            chain.torn = True
            break
        seq = (line.record or {}).get("seq")
        seqs.append(seq if type(seq) is int else None)
        if not follows(line, chain.hashes[-1] if chain.hashes else ""):
            breaks.append(number)
            first_broken = first_broken or line
        chain.hashes.append(claimed_hash(line))
        if ref := attachment_ref(line.record):
            chain.attachments.add(ref.sha256)
    if first_broken:
        chain.first_break = Break(breaks[0], *_diagnose(first_broken, breaks[0], seqs), tuple(breaks[1:]))
    return chain


def find_mismatch(chain: Chain, recorded: Sequence[tuple[int, str]]) -> Break | None:
    """Where an unbroken chain differs from the lengths and last hashes that the ledger recorded for it.

    Every record is checked, because a forger could append one that fits.
    """
    agreed, length = 0, len(chain.hashes)
    for lines, head in recorded:
        if lines > length:
            longest = max(lines for lines, _ in recorded)
            return Break(length + 1, Fault.BUNDLE_SHORTENED, {"events": length, "recorded": longest})
        if lines < 1 or chain.hashes[lines - 1] != head:
            first = min(agreed + 1, lines)
            fault = Fault.LINE_REPLACED if first == lines else Fault.LINES_REPLACED
            return Break(first, fault, {"first": first, "last": lines})
        agreed = max(agreed, lines)
    return None


def _diagnose(line: Line, number: int, seqs: Sequence[int | None]) -> tuple[Fault, dict[str, int]]:
    """Up to the first break, line N holds event N. So the `seq` on that line shows what was done to the file."""
    seq, later = seqs[number - 1], seqs[number:]
    if line.record is None:
        return Fault.LINE_NOT_JSON, {}
    if is_newer(line.record):
        return Fault.LINE_IN_NEWER_FORMAT, {}
    if seq == number and number in later:
        return Fault.EVENT_REPEATED, {"seq": seq}
    only_seq_is_wrong = number not in seqs and later[:1] == [number + 1]
    if seq is None or seq == number or only_seq_is_wrong:
        return Fault.EVENT_EDITED, {"seq": number}
    if seq < number:
        return Fault.EVENT_REPEATED, {"seq": seq}
    if number in later:
        return Fault.EVENT_MOVED, {"seq": seq, "expected": number}
    return Fault.EVENT_MISSING if seq == number + 1 else Fault.EVENTS_MISSING, {"first": number, "last": seq - 1}
