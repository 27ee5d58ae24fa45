"""Follows a hash chain, and says where and how it breaks."""

from collections.abc import Sequence
from typing import NamedTuple

from crumbs_core.model.lines import Line, claimed_hash, follows, is_newer, read_lines


class Break(NamedTuple):
    """A line, counted from 1, and what is wrong there."""

    line: int
    problem: str


class Chain(NamedTuple):
    """A bundle's file: the hash that each whole line claims, the first break, and whether the end is torn."""

    hashes: list[str]
    broken: Break | None
    torn: bool


def read_chain(path: str) -> Chain:
    """Raises `OSError`."""
    hashes: list[str] = []
    seqs: list[int | None] = []
    unsealed: list[int] = []
    first: Line | None = None
    torn = False
    for line in read_lines(path):
        if torn := line.torn:
            break
        seq = (line.record or {}).get("seq")
        seqs.append(seq if type(seq) is int else None)
        if not follows(line, hashes[-1] if hashes else ""):
            unsealed.append(len(seqs))
            first = first or line
        hashes.append(claimed_hash(line))
    if first is None:
        return Chain(hashes, None, torn)
    problem = _diagnose(first, unsealed[0], seqs)
    if later := unsealed[1:]:
        problem += f"; the chain also breaks at line {', '.join(map(str, later[:5]))}{' and more' * (len(later) > 5)}"
    return Chain(hashes, Break(unsealed[0], problem), torn)


def _diagnose(line: Line, number: int, seqs: Sequence[int | None]) -> str:
    """Up to the first break, line N holds event N. So the number on that line tells what was done."""
    seq = seqs[number - 1]
    if line.record is None:
        return "edited or damaged: the line is not a JSON object"
    if is_newer(line.record):
        return "edited, or written in a newer format: upgrade Crumbs to tell which"
    if seq == number and number in seqs[number:]:
        return f"inserted: e{number} is there twice"
    if seq is None or seq == number or (number not in seqs and seqs[number : number + 1] == [number + 1]):
        return f"edited: the content or time of e{number} no longer fits the chain of hashes"
    if seq < number:
        return f"inserted: e{seq} is there twice"
    if number in seqs[number:]:
        return f"reordered: e{seq} stands where e{number} belongs"
    return f"dropped: e{number} is missing" if seq == number + 1 else f"dropped: e{number} to e{seq - 1} are missing"
