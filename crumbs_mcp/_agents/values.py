"""The ids, amounts and dates in a text, and whether they follow from what an agent was told."""

import calendar
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Any

from crumbs_mcp._runs.values import leaves

_MONTHS = [month.lower() for month in calendar.month_abbr]
_MONTH = "(?:" + "|".join(f"{month[:3]}(?:{month[3:]})?" for month in calendar.month_name[1:]) + r")\b\.?"
_DAY = r"[0-3]?\d(?:st|nd|rd|th)?\b"
_DATE = rf"\b\d{{4}}-\d\d-\d\d|\b{_MONTH} {_DAY}|\b{_DAY} (?:of )?{_MONTH}"
_NUMBER = r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?"
_VALUE = re.compile(
    rf"(?P<mask><[a-z_]+:[0-9a-f]{{12}}>)|(?P<link>https?://[^\s<>\"')\]*]+)|(?P<date>{_DATE})"
    rf"|(?P<number>(?<![\w.-])[$€£]?(?:{_NUMBER})%?(?![\w-]|[.:]\d))|(?P<id>(?<![\w-])(?=[\w-]{{0,80}}\d)\w[\w-]{{4,80}})"
)
_QUANTITY = re.compile(r"[\d-]+[A-Za-z]{0,3}|\d+(?:-[a-z]+)+|\d+x\d+")
_NOT_CLAIMED = re.compile(r"```.*?```|(?:e\.g\.|for example|such as|like|format)[^\n]{0,40}", re.DOTALL | re.IGNORECASE)
_MASK = re.compile(r"<(?:secret|[a-z_]+:[0-9a-f]{12})>")
_MAX_CHARACTERS = 50_000
_MAX_VALUES = 500
_OPERANDS = 200
_ADDENDS = 12
_SMALL_NUMBER = 100
_YEARS = frozenset(range(1900, 2101))
_ROUNDING_ERROR = 0.006


class Supplied:
    """All that an agent was told so far. In doubt, a value counts as supplied."""

    def __init__(self) -> None:
        self._words: set[str] = set()
        self._numbers: dict[float, None] = {}
        self._masked = False

    def add(self, given: Any) -> None:
        columns: dict[str, list[float]] = defaultdict(list)
        for path, leaf in leaves(given):
            text = f"{path} {leaf}"
            self._masked = self._masked or _MASK.search(text) is not None
            self._words.update(re.findall(r"\d+", text))
            self._words.update(_plain(match) for match in _VALUE.finditer(text) if match.lastgroup != "number")
            numbers = [_amount(number) for number in re.findall(_NUMBER, str(leaf))]
            self._numbers.update(dict.fromkeys(numbers))
            columns[path] += numbers
        for column in columns.values():
            self._numbers.update(dict.fromkeys(round(x, 2) for x in (sum(column), sum(column) / (len(column) or 1))))

    def missing(self, text: str) -> Iterator[str]:
        """Yield each value in a text that was not supplied, once. Values in examples and code are skipped."""
        amounts: list[float] = []
        for match in islice(_VALUE.finditer(_NOT_CLAIMED.sub(" ", text[:_MAX_CHARACTERS])), _MAX_VALUES):
            if match.lastgroup == "number":
                amount = _amount(match[0])
                if self._is_figure(match[0]):
                    if not self._follows(amount, amounts[-_ADDENDS:]):
                        yield match[0]
                    amounts.append(amount)
                self._numbers[amount] = None
            elif not self._knows(match):
                self._words.add(_plain(match))
                yield match[0].rstrip(".,")

    def _is_figure(self, text: str) -> bool:
        """A small number or a year may be a count or common knowledge, and a whole one may lie behind a mask."""
        if not text.replace(",", "").isdigit():
            return True
        return not self._masked and _amount(text) > _SMALL_NUMBER and _amount(text) not in _YEARS

    def _knows(self, match: re.Match[str]) -> bool:
        text = match[0]
        if _plain(match) in self._words:
            return True
        if match.lastgroup == "mask":  # the mask of a name or an address depends on how much of it is given
            return not text.startswith("<email:")
        if match.lastgroup == "link":
            return any(word.startswith(_plain(match)) for word in self._words)
        if match.lastgroup == "date":
            return False
        digit_groups = re.findall(r"\d+", text)
        if max(map(len, digit_groups)) < 3:  # a name with a number in it, such as that of a product
            return True
        return _QUANTITY.fullmatch(text) is not None or self._words.issuperset(digit_groups)

    def _follows(self, amount: float, beside: list[float]) -> bool:
        """Whether it is known, rounded, in other units, one step of arithmetic away, or a sum of those beside it."""
        known = self._numbers
        if any(round(amount * scale, 2) in known for scale in (1, 100, 0.01, 1000, 0.001)):
            return True
        operands = [*islice(reversed(known), _OPERANDS), *accumulate(beside)]
        if any(amount in (round(x), round(x, 1)) for x in operands):
            return True
        for x in filter(None, operands):
            if round(abs(amount - x), 2) in known or round(amount + x, 2) in known:
                return True
            share = amount / x
            for factor in (share, share * 100, abs(share - 1) * 100, 1 / (share or 1)):
                near = round(factor, 2)
                if near and near in known and abs(factor / near - 1) * amount < _ROUNDING_ERROR:
                    return True
        sums = {0.0}
        for x in beside:
            sums |= {round(total + x, 2) for total in sums}
        return amount in sums


def _amount(text: str) -> float:
    return round(float(re.sub(r"[^\d.]", "", text)[:30]), 2)


def _plain(match: re.Match[str]) -> str:
    """Return one spelling for each value. That of a date is its month and day."""
    text = match[0].lower()
    if match.lastgroup != "date":
        return re.sub(r"\W|_", "", text)
    month = re.search(r"(?!st|nd|rd|th|of)\b[a-z]{3}", text)
    day = int(re.findall(r"\d+", text)[-1])
    return f"{_MONTHS.index(month[0]) if month else int(text[5:7])}/{day}"
