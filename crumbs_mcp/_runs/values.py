"""Walks, compares and classifies recorded values."""

import functools
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import orjson

ABSENT: Any = object()
"""Stands for the value of a key that is not there."""
SECRET = "<secret>"

_MAX_DEPTH = 6
_MAX_ITEMS = 20
_MAX_KEYS = 60
_MAX_FORMATTED_TEXT = 48
_TYPE_NAMES = {bool: "a boolean", int: "a number", float: "a number", str: "text", list: "a list", dict: "an object"}
_MASK = re.compile(r"<[a-z_]+(?::[0-9a-f]{12})?>")
_IDENTIFIER = re.compile(r"(?:^|[_.\s-])(?:[Ii][Dd]|uuid|guid|pk|token|nonce|ref|reference|cursor|etag)s?$|[a-z]Ids?$")
_TIMESTAMP = re.compile(r"(?:^|[_.\s-])(?:at|ts|time|timestamp|created|updated|modified)$|[a-z]At$")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_RANDOM = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}|(?:[a-z]{1,8}[_-])?(?=[a-z]*\d)[0-9a-z]{16,}", re.IGNORECASE)
_CUT = re.compile(r"<cut: (\d{1,12}) \w+ in all>$")
_CUT_LIST = re.compile(r"<cut: (\d{1,12}) items in all>")
_NUMBER = re.compile(r"[-+]?\d{1,18}(?:\.\d{1,18})?")


def parse_if_json(value: Any) -> Any:
    """Return the dictionary or list that a JSON text holds. Any other value is returned as it is."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        try:
            return orjson.loads(value)
        except orjson.JSONDecodeError:
            return value
    return value


def walk(value: Any, path: str = "", *, exact: bool = False, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Yield a value and the values inside it, each with a path such as `items[].price`.

    By default the walk takes a sample: it looks into JSON texts, and stops at a depth and after the first items and
    keys. With `exact` it yields everything, as it was recorded.
    """
    if not exact:
        value = parse_if_json(value)
    yield path, value
    if depth == _MAX_DEPTH and not exact:
        return
    if isinstance(value, dict):
        for key, item in islice(value.items(), None if exact else _MAX_KEYS):
            yield from walk(item, child_path(path, key), exact=exact, depth=depth + 1)
    elif isinstance(value, list):
        items = value if exact else _first_items(value)
        for item in items:
            yield from walk(item, f"{path}[]", exact=exact, depth=depth + 1)


def _first_items(items: list[Any]) -> list[Any]:
    was_cut = length(items) != len(items)  # then the last item is only the marker
    return (items[:-1] if was_cut else items)[:_MAX_ITEMS]


def scalars(value: Any) -> Iterator[tuple[str, Any]]:
    """Yield the numbers and texts in a sample of a value, each with its path."""
    return ((path, part) for path, part in walk(value) if is_scalar(part))


def leaves(value: Any) -> Iterator[tuple[str, Any]]:
    """Yield everything in a value that is not a list or a dictionary, each with its path."""
    return ((path, part) for path, part in walk(value, exact=True) if not isinstance(part, (list, dict)))


def is_scalar(value: Any) -> bool:
    """Whether a value is a number or a text. A boolean is neither."""
    return type(value) in (int, float, str)


def child_path(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


def first_key(path: str) -> str:
    """Return `items` for `items[].price`."""
    return path.partition(".")[0].partition("[")[0]


def last_key(path: str) -> str:
    """Return `price` for `items[].price`."""
    return path.replace("[]", "").rpartition(".")[2]


def length(items: list[Any]) -> int:
    """Return how many items a list had before the recorder cut it."""
    cut = _CUT_LIST.fullmatch(items[-1]) if items and isinstance(items[-1], str) else None
    return int(cut[1]) if cut else len(items)


def cut_size(value: Any) -> int | None:
    """Return the full size of a text or body if only its start was recorded."""
    cut = _CUT.search(value[-60:]) if isinstance(value, str) else None
    return int(cut[1]) if cut else None


def changes_between(old: Any, new: Any, path: str = "", depth: int = 0) -> Iterator[tuple[str, Any, Any]]:
    """Yield each path at which two values differ, with the old and the new value there."""
    old, new = parse_if_json(old), parse_if_json(new)
    if depth < _MAX_DEPTH and isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from changes_between(old.get(key, ABSENT), new.get(key, ABSENT), child_path(path, key), depth + 1)
    elif depth < _MAX_DEPTH and isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (old_item, new_item) in enumerate(zip(old, new, strict=True)):
            yield from changes_between(old_item, new_item, f"{path}[{index}]", depth + 1)
    elif old != new:
        yield path, old, new


def normalize(value: Any) -> str:
    """Return a text that is equal for what a person would take as one value: 7, 7.0 and "007", or "ab" and " AB"."""
    text = str(int(value) if isinstance(value, bool) else value).strip().casefold()
    if not _NUMBER.fullmatch(text):
        return text
    whole, _, fraction = text.partition(".")
    sign = "-" if text.startswith("-") else ""
    return f"{sign}{abs(int(whole))}.{fraction}".rstrip("0").rstrip(".")


def as_number(value: Any) -> float | None:
    """Return the number that a value is. It may be written as text, as decimals and query parameters are."""
    if type(value) in (int, float) or (isinstance(value, str) and _NUMBER.fullmatch(value)):
        return float(value)
    return None


def type_name(value: Any) -> str:
    """Return a value's JSON type, such as `a number` or `text`."""
    return _TYPE_NAMES.get(type(value), "null")


def is_opaque(value: Any) -> bool:
    """Whether only an object's type was recorded, as in `<Session>`."""
    return isinstance(value, str) and value != SECRET and re.fullmatch(r"<[A-Za-z_]\w*>", value) is not None


@functools.lru_cache(maxsize=4096)
def is_identifier(path: str) -> bool:
    """Whether a field's name says that it holds an id."""
    return _IDENTIFIER.search(path.replace("[]", "")) is not None


@functools.lru_cache(maxsize=4096)
def is_timestamp(path: str) -> bool:
    """Whether a field's name says that it holds the time at which something happened."""
    return _TIMESTAMP.search(path) is not None


def is_volatile(path: str, value: Any) -> bool:
    """Whether a value is expected to differ from run to run: an id, a time or a person's data."""
    if is_identifier(path) or is_timestamp(path):
        return True
    return isinstance(value, str) and bool(_DATE.match(value) or _MASK.search(value) or _RANDOM.fullmatch(value))


def text_format(text: str) -> str:
    """Return how a text is written: `9-9-9` for a date, `A-9` for a code. It is empty for prose, masks and tokens."""
    if len(text) > _MAX_FORMATTED_TEXT or _MASK.search(text) or _RANDOM.fullmatch(text):
        return ""
    if _NUMBER.fullmatch(text):
        return "09" if re.match(r"0\d", text) else "9"
    text = re.sub(r"(?<=:\d\d)\.\d+", "", text)  # whether a time has a fraction is down to chance
    letters = re.sub(r"[^\W\d_]+", lambda word: "A" if word[0].isupper() else "a", text)
    return re.sub(r"\d+", "9", letters)
