"""Shortens a row or other record that a reply has already shown."""

import re

_RECORD = re.compile(r"\{[^{}«»,]{1,40}, [^{}«»]{20,2000}?(?:\}|…(?=»))")


class ShownRecords:
    """The records in the lines so far. Give it the lines in the order in which they are read."""

    def __init__(self) -> None:
        self._shown: list[str] = []

    def note(self, line: str) -> str:
        """Return a line as it is."""
        self._shown += [match[0] for match in _RECORD.finditer(line)]
        return line

    def shorten(self, line: str) -> str:
        """Return a line in which each record that was shown before is `{id: 13, … as above}`."""
        return _RECORD.sub(self._once, line)

    def _once(self, record: re.Match[str]) -> str:
        start = record[0].removesuffix("…")  # it may have been cut
        fields = start.split(", ")
        others = [shown for shown in self._shown if not (shown.startswith(start) or _cells(shown) == _cells(start))]
        if len(others) == len(self._shown):
            self._shown.append(record[0])
            return record[0]
        for count in range(1, len(fields) - 1):  # as many fields stay as tell it from the others
            kept = ", ".join(fields[:count])
            if not any(other.startswith(f"{kept},") for other in others):
                return f"{kept}, … as above}}"
        return record[0]


def _cells(record: str) -> list[str]:
    """An object that an ORM made from a row has its fields in another order."""
    return sorted(record.strip("{}").split(", "))
