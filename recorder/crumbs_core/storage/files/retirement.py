"""Keeps the ledger small. What still matters in its oldest segments is appended again, and they are deleted."""

from collections.abc import Iterable

from crumbs_core.model.lines import Line, claimed_hash, follows
from crumbs_core.storage.files.layout import StoreFolder
from crumbs_core.storage.files.ledger import RETIRE, Ledger, LedgerEntry, Position
from crumbs_core.storage.files.line_files import read_lines

_SEGMENTS_AT_ONCE = 32


def retire_segments(folder: StoreFolder, max_bytes: int) -> None:
    """Retire the oldest segments beyond `max_bytes`. The state of each stored bundle and each `forget` is kept.

    Only one process at a time may call it. Segments with a broken chain stay, because they are the evidence.
    """
    ledger = Ledger(folder)
    old = _oldest_segments(ledger, max_bytes)
    head = ledger.head_before(old[0]) if old else None
    if head is None:
        return
    latest: dict[str, LedgerEntry] = {}
    retirements, record_count = [], 0
    for number in old:
        for line in read_lines(ledger.segment_path(number)):
            if not (line.record and follows(line, head)):
                return
            head = claimed_hash(line)
            record_count += 1
            record = LedgerEntry(*(line.record[key] for key in ("op", "bundle", "count", "head")))
            latest[record.bundle] = record
        retirements.append(LedgerEntry(RETIRE, "", number, head))
    end = ledger.end()
    _drop_superseded(latest, ledger.read(Position(old[-1] + 1)))
    with folder.locked():
        _drop_superseded(latest, ledger.read(end))
        kept = [record for record in latest.values() if record.op in ("append", "forget")]
        if len(kept) > record_count / 2:  # most records would only move, which frees too little
            return
        ledger.append([*kept, *retirements])
        for number in old:
            ledger.segment_path(number).unlink()


def _oldest_segments(ledger: Ledger, max_bytes: int) -> list[int]:
    """The segments without which the ledger fits. The newest is never among them."""
    sizes = {number: ledger.segment_path(number).stat().st_size for number in ledger.segments()}
    excess, old = sum(sizes.values()) - max_bytes, []
    for number in list(sizes)[:-1][:_SEGMENTS_AT_ONCE]:
        if excess > 0:
            old.append(number)
            excess -= sizes[number]
    return old


def _drop_superseded(latest: dict[str, LedgerEntry], later: Iterable[tuple[int, Line]]) -> None:
    for _, line in later:
        latest.pop(str((line.record or {}).get("bundle")), None)
