"""The ways in which a value can stand out from the values that the baseline has in the same place."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import orjson

from crumbs_mcp._runs.values import as_number, child_path, cut_size, is_volatile, length, text_format, type_name

Samples = list[list[Any]]
"""For each baseline run that has a feature, its values there."""

_MIN_AGREEMENT = 0.8
_MAX_KEYS = 60
_LONG_TEXT = 200
_MAX_CHOICES, _RUNS_PER_CHOICE = 4, 3
_FAR_FACTOR, _RANGE_FACTOR = 30, 4
# A size is larger if it is both so many times the usual one and so much more.
_LARGER_FACTOR, _LARGER_MARGIN = 3, 8
_HUGE_FACTOR, _HUGE_MINIMUM = 10, 50


class Deviation(Enum):
    """How a value or a step differs from the baseline."""

    NULL = auto()
    NOT_NULL = auto()
    MISSING_KEY = auto()
    NEW_KEY = auto()
    TYPE = auto()
    BLANK = auto()
    WHITESPACE = auto()
    FORMAT = auto()
    CONSTANT = auto()
    """The baseline always has one other value."""
    RARE = auto()
    """The baseline has one of a few other words."""
    OUT_OF_RANGE = auto()
    FAR_OUT_OF_RANGE = auto()
    LARGER = auto()
    HUGE = auto()
    EMPTINESS = auto()
    """It is empty where the baseline's is not, or the reverse."""
    EXTRA_STEP = auto()
    SKIPPED_STEP = auto()
    REPEATED_STEP = auto()
    SLOW_STEP = auto()
    STATUS_CODE = auto()


@dataclass(frozen=True)
class Range:
    low: float
    high: float

    @classmethod
    def of(cls, numbers: Sequence[float]) -> "Range":
        return cls(min(numbers), max(numbers))


@dataclass(frozen=True)
class Anomaly:
    """What a value is in this run, and what it is in `agreeing` runs of the baseline."""

    deviation: Deviation
    path: str
    value: Any
    usual: Any
    """An example, a list of the usual values or a `Range`, depending on the deviation."""
    agreeing: int
    unit: str = ""
    """What `value` counts, if it is a size."""
    new_keys: dict[str, Any] = field(default_factory=dict)
    """For a missing key, the entries that came instead."""


def anomalies(path: str, value: Any, samples: Samples) -> Iterator[Anomaly]:
    """Yield the plainest way in which a value stands out, if any. For a dictionary, yield its missing or new keys."""
    if size := cut_size(value):
        sizes = [[cut_size(usual) or len(orjson.dumps(usual).decode()) for usual in run] for run in samples]
        found = size_anomaly(path, size, sizes, "byte")
    else:
        found = _type_anomaly(path, value, samples) or _content_anomaly(path, value, samples)
    if found:
        yield found
    elif isinstance(value, dict):
        yield from _key_anomalies(path, value, samples)


def constant_anomaly(path: str, value: Any, samples: Samples) -> Anomaly | None:
    """Find that the baseline has one value, and this is another."""
    usual = samples[-1][0]
    if isinstance(value, list | dict) or isinstance(usual, list | dict) or usual == value or is_volatile(path, value):
        return None
    agreeing = _agreeing(samples, lambda other: other == usual)
    return Anomaly(Deviation.CONSTANT, path, value, usual, agreeing) if agreeing else None


def size_anomaly(path: str, size: int, sizes: list[list[int]], unit: str) -> Anomaly | None:
    """Find far more items or rows than in the baseline, or none where it has some, or the reverse."""
    if agreeing := _agreeing(sizes, lambda other: size >= max(_LARGER_FACTOR * other, other + _LARGER_MARGIN)):
        usual = Range.of([other for run in sizes for other in run if size >= _LARGER_FACTOR * other])
        huge = size >= max(_HUGE_MINIMUM, _HUGE_FACTOR * usual.high)
        return Anomaly(Deviation.HUGE if huge else Deviation.LARGER, path, size, usual, agreeing, unit)
    if agreeing := _agreeing(sizes, lambda other: bool(other) != bool(size)):
        usual = Range.of([other for run in sizes for other in run if bool(other) != bool(size)])
        return Anomaly(Deviation.EMPTINESS, path, size, usual, agreeing, unit)
    return None


def _agreeing(samples: Samples, holds: Callable[[Any], bool]) -> int:
    """Count the runs in which something holds for every value. Return 0 unless that is nearly all of them.

    Some slack is needed, because a run that went wrong in the same way may have counted as passing.
    """
    agreeing = sum(1 for run in samples if run and all(map(holds, run)))
    return agreeing if agreeing >= _MIN_AGREEMENT * len(samples) else 0


def _type_anomaly(path: str, value: Any, samples: Samples) -> Anomaly | None:
    own_type = type_name(value)
    agreeing = _agreeing(samples, lambda other: type_name(other) != own_type)
    if not agreeing:
        return None
    examples = (other for run in samples for other in run if other is not None and type_name(other) != own_type)
    example = next(examples, None)
    if example is None:
        return Anomaly(Deviation.NOT_NULL, path, value, None, agreeing)
    return Anomaly(Deviation.NULL if value is None else Deviation.TYPE, path, value, example, agreeing)


def _content_anomaly(path: str, value: Any, samples: Samples) -> Anomaly | None:
    if value is None or isinstance(value, dict):
        return None
    if isinstance(value, list):
        sizes = [[length(other) for other in run if isinstance(other, list)] for run in samples]
        return size_anomaly(path, length(value), sizes, "item")
    if isinstance(value, str) and (found := _format_anomaly(path, value, samples)):
        return found
    if is_volatile(path, value):
        return None
    if found := _range_anomaly(path, value, samples):
        return found
    if isinstance(value, str) and len(value) > _LONG_TEXT:
        return size_anomaly(path, len(value), [[len(str(other)) for other in run] for run in samples], "character")
    return constant_anomaly(path, value, samples) or _rare_word(path, value, samples)


def _key_anomalies(path: str, value: dict[str, Any], samples: Samples) -> Iterator[Anomaly]:
    def runs_where(key: str, *, present: bool) -> int:
        return _agreeing(samples, lambda other: isinstance(other, dict) and (key in other) == present)

    usual = next((other for run in reversed(samples) for other in run if isinstance(other, dict)), {})
    new = {key: agreeing for key in list(value)[:_MAX_KEYS] if (agreeing := runs_where(key, present=False))}
    absent = [key for key in list(usual)[:_MAX_KEYS] if key not in value]
    missing = {key: agreeing for key in absent if (agreeing := runs_where(key, present=True))}
    if missing:
        new_keys = {key: value[key] for key in new}
        for key, agreeing in missing.items():
            yield Anomaly(Deviation.MISSING_KEY, child_path(path, key), None, usual[key], agreeing, new_keys=new_keys)
            new_keys = {}  # they are reported once
        return
    for key, agreeing in new.items():
        if not (key[:1].isdigit() or is_volatile("", key)):
            yield Anomaly(Deviation.NEW_KEY, child_path(path, key), value[key], None, agreeing)


def _format_anomaly(path: str, text: str, samples: Samples) -> Anomaly | None:
    example = next((other for other in samples[-1] if isinstance(other, str)), "")
    if not text.strip() and (agreeing := _agreeing(samples, lambda other: bool(str(other).strip()))):
        return Anomaly(Deviation.BLANK, path, text, example, agreeing)
    if text != text.strip() and (agreeing := _agreeing(samples, lambda other: str(other) == str(other).strip())):
        return Anomaly(Deviation.WHITESPACE, path, text, example, agreeing)
    usual_format = text_format(example)
    if not _formats_clash(text_format(text), usual_format):
        return None
    agreeing = _agreeing(samples, lambda other: isinstance(other, str) and text_format(other) == usual_format)
    return Anomaly(Deviation.FORMAT, path, text, example, agreeing) if agreeing else None


def _formats_clash(own: str, usual: str) -> bool:
    """Words differ in length and punctuation by nature, so between words only a change of case counts."""
    if not own or not usual or own == usual:
        return False
    has_words = ("a" in usual and "a" in own) or " a" in usual or "a " in usual
    return ("9" in usual and not has_words) or own.lower() == usual.lower()


def _range_anomaly(path: str, value: Any, samples: Samples) -> Anomaly | None:
    number = as_number(value)
    if number is None or (isinstance(value, str) and text_format(value) == "09"):  # that is a code, and no amount
        return None
    agreeing = _agreeing(samples, lambda other: _is_beyond(number, other, _RANGE_FACTOR))
    if not agreeing:
        return None
    far = _agreeing(samples, lambda other: _is_beyond(number, other, _FAR_FACTOR))
    usual = Range.of([float(other) for run in samples for other in run if _is_beyond(number, other, _RANGE_FACTOR)])
    if usual.low == usual.high and (number == 0 or not far):
        return None  # it is reported as a constant that differs
    deviation = Deviation.FAR_OUT_OF_RANGE if far and number > 0 else Deviation.OUT_OF_RANGE
    return Anomaly(deviation, path, value, usual, agreeing)


def _is_beyond(number: float, usual: Any, factor: float) -> bool:
    """Whether a number is so many times larger or smaller than another. Only a negative number is beyond zero."""
    other = as_number(usual)
    if other is None:
        return False
    if other == 0:
        return number < 0
    return number / other >= factor or number / other <= 1 / factor


def _rare_word(path: str, value: Any, samples: Samples) -> Anomaly | None:
    if not isinstance(value, str) or any(map(str.isdigit, value)):
        return None
    choices = list(dict.fromkeys(other for run in samples for other in run if isinstance(other, str)))
    if 0 < len(choices) <= min(_MAX_CHOICES, len(samples) / _RUNS_PER_CHOICE) and value not in choices:
        return Anomaly(Deviation.RARE, path, value, choices, len(samples))
    return None
