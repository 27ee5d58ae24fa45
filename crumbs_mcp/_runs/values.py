"""Looking into recorded values: their parts, their forms, and where two of them differ."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import orjson

ABSENT: Any = object()
"""In place of a value whose key is not there."""

_DEPTH = 6
_ITEMS = 20
_KEYS = 60
_MASK = re.compile(r"<[a-z_]+(?::[0-9a-f]{12})?>")
_IDENTIFIER = re.compile(r"(?:^|[_.\s-])(?:[Ii][Dd]|uuid|guid|pk|token|nonce|ref|reference|cursor|etag)s?$|[a-z]Ids?$")
_MOMENT = re.compile(r"(?:^|[_.\s-])(?:at|ts|time|timestamp|created|updated|modified)$|[a-z]At$")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_RANDOM = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}|(?:[a-z]{1,8}[_-])?(?=[a-z]*\d)[0-9a-z]{16,}", re.IGNORECASE)
_CUT = re.compile(r"<cut: (\d{1,12}) \w+ in all>$")
_CUT_LIST = re.compile(r"<cut: (\d{1,12}) items in all>")
_NUMBER = re.compile(r"[-+]?\d{1,18}(?:\.\d{1,18})?")


def unpacked(value: Any) -> Any:
    """The value, or what it holds if it is the JSON text of a dictionary or a list."""
    if isinstance(value, str) and value[:1] in ("{", "["):
        try:
            return orjson.loads(value)
        except orjson.JSONDecodeError:
            return value
    return value


def parts(value: Any, path: str = "", depth: int = _DEPTH) -> Iterator[tuple[str, Any]]:
    """A value and all that it holds, each with its path, such as `items[].price`."""
    value = unpacked(value)
    yield path, value
    if depth and isinstance(value, dict):
        for key, item in islice(value.items(), _KEYS):
            yield from parts(item, inside(path, key), depth - 1)
    elif depth and isinstance(value, list):
        for item in value[: min(_ITEMS, len(value) - (length(value) != len(value)))]:
            yield from parts(item, f"{path}[]", depth - 1)


def scalars(value: Any) -> Iterator[tuple[str, Any]]:
    """The numbers and texts among the `parts`."""
    return ((path, part) for path, part in parts(value) if type(part) in (int, float, str))


def inside(path: str, key: str) -> str:
    """The path of a dictionary's entry."""
    return f"{path}.{key}" if path else key


def last_key(path: str) -> str:
    """`price` for `items[].price`."""
    return path.replace("[]", "").rpartition(".")[2]


def length(items: list[Any]) -> int:
    """How many items a list had before the recorder cut it."""
    cut = _CUT_LIST.fullmatch(items[-1]) if items and isinstance(items[-1], str) else None
    return int(cut[1]) if cut else len(items)


def cut_size(value: Any) -> int | None:
    """The size of a text or body of which only the start was recorded."""
    cut = _CUT.search(value[-60:]) if isinstance(value, str) else None
    return int(cut[1]) if cut else None


def changes_between(old: Any, new: Any, path: str = "", depth: int = _DEPTH) -> Iterator[tuple[str, Any, Any]]:
    """Each place where two values differ, with both sides."""
    old, new = unpacked(old), unpacked(new)
    if depth and isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from changes_between(old.get(key, ABSENT), new.get(key, ABSENT), inside(path, key), depth - 1)
    elif depth and isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for place, (was, now) in enumerate(zip(old, new, strict=True)):
            yield from changes_between(was, now, f"{path}[{place}]", depth - 1)
    elif old != new:
        yield path, old, new


def loosely(value: Any) -> str:
    """Equal for what a person would take as one value: 7, 7.0 and "007", or "ab" and " AB"."""
    text = str(int(value) if isinstance(value, bool) else value).strip().casefold()
    if _NUMBER.fullmatch(text):
        whole, _, fraction = text.partition(".")
        return f"{'-' * text.startswith('-')}{abs(int(whole))}.{fraction}".rstrip("0").rstrip(".")
    return text


def number_in(value: Any) -> float | None:
    """A number, also one that is written as text, as decimals and query parameters are."""
    if type(value) in (int, float) or (isinstance(value, str) and _NUMBER.fullmatch(value)):
        return float(value)
    return None


def type_name(value: Any) -> str:
    """`a number`, `text` and so on."""
    names = {bool: "a boolean", int: "a number", float: "a number", str: "text", list: "a list", dict: "an object"}
    return names.get(type(value), "null")


def is_opaque(value: Any) -> bool:
    """Whether only an object's type was recorded, as in `<Session>`."""
    return isinstance(value, str) and value != "<secret>" and re.fullmatch(r"<[A-Za-z_]\w*>", value) is not None


def is_identifier(path: str) -> bool:
    """Whether a field's name says that it holds an id."""
    return _IDENTIFIER.search(path.replace("[]", "")) is not None


def is_incidental(path: str, value: Any) -> bool:
    """Whether a value is expected to be new each time: an id, a time or a person's data."""
    if is_identifier(path) or _MOMENT.search(path):
        return True
    return isinstance(value, str) and bool(_DATE.match(value) or _MASK.search(value) or _RANDOM.fullmatch(value))


def form(text: str) -> str:
    """How a text is written: `9-9-9` for a date, `A-9` for a code. Prose, masks and random tokens have no form."""
    if len(text) > 48 or _MASK.search(text) or _RANDOM.fullmatch(text):
        return ""
    if _NUMBER.fullmatch(text):
        return "09" if re.match(r"0\d", text) else "9"
    text = re.sub(r"(?<=:\d\d)\.\d+", "", text)  # a time has a fraction or not, as chance has it
    letters = re.sub(r"[^\W\d_]+", lambda word: "A" if word[0].isupper() else "a", text)
    return re.sub(r"\d+", "9", letters)
