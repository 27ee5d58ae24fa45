"""The ways in which a value can stand out from those of passing runs."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal, NamedTuple

from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import quote, to_json, value
from crumbs_mcp._runs.values import cut_size, form, inside, is_incidental, length, number_in, type_name

Kind = Literal["null", "missing", "type", "format", "large", "far", "constant", "empty", "range", "new", "rare"]
Others = list[list[Any]]
"""For each passing run that has the field, its values there."""

_SHARE = 0.8


class Oddity(NamedTuple):
    """What a value is here, and what it is in `agreeing` of the passing runs."""

    kind: Kind
    path: str
    here: str
    usual: str
    agreeing: int


def oddities(path: str, held: Any, others: Others) -> Iterator[Oddity]:
    """The plainest way in which a value stands out, if any; for a dictionary, its missing and new keys."""
    if size := cut_size(held):
        sizes = [[cut_size(other) or len(to_json(other)) for other in run] for run in others]
        if oddity := other_size(path, size, sizes, "byte"):
            yield oddity
    elif oddity := _other_type(path, held, others):
        yield oddity
    elif isinstance(held, dict):
        yield from _other_keys(path, held, others)
    elif isinstance(held, list):
        sizes = [[length(other) for other in run if isinstance(other, list)] for run in others]
        if oddity := other_size(path, length(held), sizes, "item"):
            yield oddity
    elif held is not None and (oddity := _other_form(path, held, others) or _other_value(path, held, others)):
        yield oddity


def other_constant(path: str, held: Any, others: Others) -> Oddity | None:
    """Passing runs have one value, and this is another."""
    if isinstance(held, list | dict) or is_incidental(path, held):
        return None
    usual = others[-1][0]
    if usual != held and not isinstance(usual, list | dict) and (agreeing := _most(others, lambda v: v == usual)):
        return Oddity("constant", path, f"is {value(held, 80)}", value(usual, 80), agreeing)
    return None


def other_size(path: str, size: int, others: list[list[int]], unit: str) -> Oddity | None:
    """Far more items or rows than in passing runs, or none where they have some, or the reverse."""
    here = f"has {phrases.count(size, unit)}"
    if agreeing := _most(others, lambda other: size >= 3 * other and size >= other + 8):
        usual = [other for run in others for other in run if size >= 3 * other]
        return Oddity("large" if size >= max(50, 10 * max(usual)) else "range", path, here, span(usual), agreeing)
    if agreeing := _most(others, lambda other: bool(other) != bool(size)):
        usual = [other for run in others for other in run if bool(other) != bool(size)]
        return Oddity("empty", path, here, span(usual), agreeing)
    return None


def span(numbers: list[Any]) -> str:
    """`3`, or `1 to 5`."""
    low, high = (f"{number:.12g}" for number in (min(numbers), max(numbers)))
    return low if low == high else f"{low} to {high}"


def _most(others: Others, holds: Callable[[Any], bool]) -> int:
    """The number of runs in which it holds for every value, if that is nearly all; else 0.

    Some slack is needed, because a run that went wrong in the same way may have counted as passing.
    """
    agreeing = sum(bool(run) and all(map(holds, run)) for run in others)
    return agreeing if agreeing >= _SHARE * len(others) else 0


def _other_type(path: str, held: Any, others: Others) -> Oddity | None:
    mine = type_name(held)
    usual = [other for run in others for other in run if type_name(other) != mine]
    if not usual or not (agreeing := _most(others, lambda other: type_name(other) != mine)):
        return None
    example = next((other for other in usual if other is not None), None)
    if example is None:
        return Oddity("new", path, f"is {value(held, 80)}", "null", agreeing)
    if held is None:
        return Oddity("null", path, "is null", f"set{_such_as(path, example)}", agreeing)
    return Oddity(
        "type", path, f"is {mine}, {value(held, 120)}", type_name(example) + _such_as(path, example), agreeing
    )


def _other_keys(path: str, held: dict[str, Any], others: Others) -> Iterator[Oddity]:
    usual = next((other for run in reversed(others) for other in run if isinstance(other, dict)), {})
    new = {key: n for key in list(held)[:60] if (n := _having(others, key, False))}
    gone = {key: n for key in list(usual)[:60] if key not in held and (n := _having(others, key, True))}
    instead = f" (new instead: {value({key: held[key] for key in new}, 200)})" if new else ""
    for key, agreeing in gone.items():
        place = inside(path, key)
        yield Oddity("missing", place, f"is missing{instead}", f"present{_such_as(place, usual[key])}", agreeing)
        instead = ""
    for key, agreeing in new.items() if not gone else ():
        if not (key[:1].isdigit() or is_incidental("", key)):
            yield Oddity("new", inside(path, key), f"is {value(held[key], 100)}", "absent", agreeing)


def _having(others: Others, key: str, there: bool) -> int:
    return _most(others, lambda other: isinstance(other, dict) and (key in other) == there)


def _other_form(path: str, held: Any, others: Others) -> Oddity | None:
    if not isinstance(held, str):
        return None
    example = next((other for other in others[-1] if isinstance(other, str)), "")
    here = f"is {value(held, 80)}"
    if not held.strip() and (agreeing := _most(others, lambda other: bool(str(other).strip()))):
        return Oddity("empty", path, here, f"not empty{_such_as(path, example)}", agreeing)
    if held != held.strip() and (agreeing := _most(others, lambda other: str(other) == str(other).strip())):
        return Oddity("format", path, f"{here}, with white space around it", "without", agreeing)
    mine, usual = form(held), form(example)
    if not (mine and usual) or mine == usual:
        return None
    # Words differ in length and punctuation by nature. Their form counts only where it is their case.
    structured = "9" in usual and not ("a" in usual and "a" in mine) and " a" not in usual and "a " not in usual
    if (structured or mine.lower() == usual.lower()) and (
        agreeing := _most(others, lambda other: isinstance(other, str) and form(other) == usual)
    ):
        return Oddity("format", path, here, f"in another format, like {quote(example, 60)},", agreeing)
    return None


def _other_value(path: str, held: Any, others: Others) -> Oddity | None:
    if is_incidental(path, held):
        return None
    if (number := number_in(held)) is not None and (oddity := _other_range(path, held, number, others)):
        return oddity
    if isinstance(held, str) and len(held) > 200:
        return other_size(path, len(held), [[len(str(other)) for other in run] for run in others], "character")
    if constant := other_constant(path, held, others):
        return constant
    usual = dict.fromkeys(other for run in others for other in run if isinstance(other, str))
    word = isinstance(held, str) and not any(map(str.isdigit, held))
    if word and held not in usual and 0 < len(usual) <= min(4, len(others) / 3):
        return Oddity("rare", path, f"is {value(held, 80)}", f"one of {value(list(usual), 120)}", len(others))
    return None


def _other_range(path: str, held: Any, number: float, others: Others) -> Oddity | None:
    def beyond(factor: float, usual: Any) -> bool:
        if not (other := number_in(usual)):
            return other is not None and number < 0
        return number / other >= factor or number / other <= 1 / factor

    kinds: tuple[tuple[Kind, float], ...] = (("far", 30), ("range", 4))
    for kind, factor in kinds:
        if _most(others, partial(beyond, factor)):
            agreeing = _most(others, partial(beyond, 4))
            usual = [number_in(other) for run in others for other in run if beyond(4, other)]
            if len(set(usual)) == 1 and (not number or kind == "range"):
                return None  # a constant that differs
            return Oddity(kind if number > 0 else "range", path, f"is {value(held, 80)}", span(usual), agreeing)
    return None


def _such_as(path: str, example: Any) -> str:
    return "" if is_incidental(path, example) else f" (such as {value(example, 60)})"
