"""Shortens a row or other record that a reply shows in another line."""

import re

_RECORD = re.compile(r"\{[^{}«»,]{1,40}, [^{}«»]{20,2000}?(?:\}|…(?=»))")


class ShownRecords:
    """The records in the lines so far. Give it first the lines in which a record should stand in full."""

    def __init__(self) -> None:
        self._places: dict[str, int] = {}

    def note(self, line: str, place: int) -> str:
        """Return a line as it is. `place` is its number in the reply."""
        self._places = dict.fromkeys(_RECORD.findall(line), place) | self._places
        return line

    def shorten(self, line: str, place: int) -> str:
        """Return a line in which each record that is shown already is like `{id: 13, … as above}`."""

        def replace(record: re.Match[str]) -> str:
            short = self._once(record[0], place)
            cuts_outer_value = record[0].endswith("…") and not line.endswith("«", 0, record.start())
            return f"{short}…" if cuts_outer_value and short != record[0] else short

        return _RECORD.sub(replace, line)

    def _once(self, record: str, place: int) -> str:
        start = record.removesuffix("…")  # it may have been cut
        same = [shown for shown in self._places if shown.startswith(start) or _cells(shown) == _cells(start)]
        if not same:
            self._places[record] = place
            return record
        fields, where = start.split(", "), "above" if self._places[same[0]] <= place else "below"
        for count in range(1, len(fields) - 1):  # as many fields stay as tell it from the others
            kept = ", ".join(fields[:count])
            if not any(shown.startswith(f"{kept},") for shown in self._places if shown not in same):
                return f"{kept}, … as {where}}}"
        return record


def _cells(record: str) -> list[str]:
    """An object that an ORM made from a row has its fields in another order."""
    return sorted(record.strip("{}").split(", "))
