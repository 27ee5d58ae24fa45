"""Keeps the ledger small. What still matters in its oldest segments is appended again, and they are deleted."""

from crumbs_core.storage.files.layout import StoreFolder
from crumbs_core.storage.files.ledger import Ledger, Position
from crumbs_core.storage.ledgers import Retirement

_SEGMENTS_AT_ONCE = 32


def retire_segments(folder: StoreFolder, max_bytes: int) -> None:
    """Retire the oldest segments beyond `max_bytes`. The state of each stored bundle and each `forget` is kept.

    Only one process at a time may call it. Segments with a broken chain stay, because they are the evidence.
    """
    ledger = Ledger(folder)
    old = _oldest_segments(ledger, max_bytes)
    if not (retirement := Retirement.of(ledger, old)):
        return
    end = ledger.end()
    retirement.drop_superseded(line for _, line in ledger.read(Position(old[-1] + 1)))
    with folder.locked():
        retirement.drop_superseded(line for _, line in ledger.read(end))
        if (kept := retirement.kept()) is not None:
            ledger.append([*kept, *retirement.retirements])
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
