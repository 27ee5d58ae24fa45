"""Which transactions wrote a row, and how many ended between two reads."""

from __future__ import annotations

_NEXT = "txid_snapshot_xmax(txid_current_snapshot())"
_WRITER = f"(({_NEXT} >> 32 << 32) + xmin::text::bigint)"
_MAX_SUBTRANSACTIONS = 100_000

WRITTEN_HERE = (
    f"CASE WHEN {_WRITER} BETWEEN txid_current_if_assigned() AND {_NEXT} + {_MAX_SUBTRANSACTIONS}"
    f" THEN txid_status({_WRITER}) = 'in progress' END"
)
"""The condition that the open transaction wrote a row. The rows of other open transactions are not visible."""


class Snapshot:
    """The transactions that had ended when a read was made. Only those that write are counted by the server."""

    def __init__(self, text: str) -> None:
        _, following, running = text.split(":")
        self._text = text
        self._next = int(following)
        self._running = len(running.split(",")) if running else 0

    def ended_since(self, earlier: Snapshot) -> int:
        """Count the transactions that ended between an earlier snapshot and this one."""
        return (self._next - self._running) - (earlier._next - earlier._running)

    def written_later(self) -> str:
        """Return the condition that a row was committed after this snapshot."""
        return f"{_WRITER} < {_NEXT} AND NOT txid_visible_in_snapshot({_WRITER}, '{self._text}')"
