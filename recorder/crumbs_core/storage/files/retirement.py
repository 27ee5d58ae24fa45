"""Keeps the ledger from growing for ever: what still matters in its oldest segments is entered again, and they go."""

from collections.abc import Iterable

from crumbs_core.model.lines import Line, claimed_hash, follows, read_lines
from crumbs_core.storage.files.layout import StoreFolder
from crumbs_core.storage.files.ledger import RETIRE, Change, Ledger, Position

_SEGMENTS_AT_ONCE = 32


def retire_segments(store: StoreFolder, room: int) -> None:
    """Retire the oldest segments beyond `room` bytes. The state of each living bundle and each `forget` is kept.

    Only one process at a time may call it. Segments with a broken chain stay, since they are the evidence.
    """
    ledger = Ledger(store)
    sizes = {number: ledger.segment_path(number).stat().st_size for number in ledger.segments()}
    excess, old = sum(sizes.values()) - room, []
    for number in list(sizes)[:-1][:_SEGMENTS_AT_ONCE]:
        if excess > 0:
            old.append(number)
            excess -= sizes[number]
    if not old or (head := ledger.head_before(old[0])) is None:
        return
    last: dict[str, Change] = {}
    marks, records = [], 0
    for number in old:
        for line in read_lines(ledger.segment_path(number)):
            if not (line.record and follows(line, head)):
                return
            head, records = claimed_hash(line), records + 1
            change = Change(*(line.record[key] for key in ("op", "bundle", "count", "head")))
            last[change.bundle] = change
        marks.append(Change(RETIRE, "", number, head))
    end = ledger.end()
    _drop_superseded(last, ledger.read(Position(old[-1] + 1)))
    with store.locked():
        _drop_superseded(last, ledger.read(end))
        kept = [change for change in last.values() if change.op in ("append", "forget")]
        if len(kept) > records / 2:  # it would only be moved
            return
        ledger.append([*kept, *marks])
        for number in old:
            ledger.segment_path(number).unlink()


def _drop_superseded(last: dict[str, Change], later: Iterable[tuple[int, Line]]) -> None:
    for _, line in later:
        last.pop(str((line.record or {}).get("bundle")), None)
