"""Says in one line how two snapshots of a page differ, in the words that the browser script uses."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import IntEnum, auto
from itertools import islice

from crumbs_ingest.importers.formats.playwright.snapshots import Element, Snapshot

_MAX_CHANGES = 5
_MAX_VISITS = 20_000
_MAX_QUOTED_NODES = 200
_LONGEST_QUOTE = 120
_LISTS = {"ul", "ol", "tbody", "select", "list", "listbox", "rowgroup", "menu", "feed"}
_ALERT_CLASSES = {"alert", "error", "errors", "errorlist", "errornote", "toast", "warning", "success", "snackbar"}
_ARIA_STATES = ("disabled", "checked", "expanded", "selected", "pressed", "invalid", "busy")


class _Rank(IntEnum):
    ALERT = auto()
    LIST = auto()
    STATE = auto()
    PRESENCE = auto()
    TEXT = auto()
    CLASS = auto()


_Change = tuple[_Rank, str]


class _TooLarge(Exception):
    pass


def describe_change(before: Snapshot, after: Snapshot) -> str | None:
    """Return "" if nothing changed, and None if the page is too large to tell."""
    comparison = _Comparison()
    try:
        if before.url.partition("#")[0] != after.url.partition("#")[0]:
            found = [(_Rank.ALERT, f"the page is now {after.url.partition('?')[0]}"), *comparison.alerts(after.root)]
        else:
            found = list(comparison.changes(before.root, after.root))
    except (_TooLarge, RecursionError):
        return None
    counts = list(Counter(words for _, words in sorted(found, key=lambda change: change[0])).items())
    parts = [f"{words} ({count} times)" if count > 1 else words for words, count in counts[:_MAX_CHANGES]]
    if more := sum(count for _, count in counts[_MAX_CHANGES:]):
        parts.append(f"{more} more change{'s' if more > 1 else ''}")
    return "; ".join(parts)


class _Comparison:
    """It counts its visits, because shared elements let a short file describe a page of any size."""

    def __init__(self) -> None:
        self._visits = 0

    def changes(self, before: Element, after: Element) -> Iterator[_Change]:
        if before is after:
            return
        name, had, has = _name(after), self._children(before), self._children(after)
        if _sort(after) == "an alert" and _text(before) != _text(after):
            yield _Rank.ALERT, f"the alert {name} changed{_quoted(' to ', after)}"
            return
        yield from _own_changes(before, after)
        if len(had) != len(has) and _LISTS & {after.tag, after.get("role")}:
            yield _Rank.LIST, f"{name} went from {len(had)} to {len(has)} item{'' if len(has) == 1 else 's'}"
            return
        unchanged = set(had) & set(has)
        left = defaultdict(list)
        for one in reversed([one for one in had if one not in unchanged]):
            left[_key(one)].append(one)
        for other in (other for other in has if other not in unchanged):
            if alike := left[_key(other)]:
                yield from self.changes(alike.pop(), other)
            else:
                appeared = _Rank.PRESENCE, f"{_name(other)} appeared{_quoted(' with ', other)}"
                yield from list(self.alerts(other)) or [appeared]
        yield from ((_Rank.PRESENCE, f"{_name(one)} disappeared") for alike in left.values() for one in alike)

    def alerts(self, element: Element) -> Iterator[_Change]:
        if (sort := _sort(element)) and _text(element):
            yield _Rank.ALERT, f"{sort} appeared ({_name(element)}{_quoted(' ', element)})"
        else:
            for child in self._children(element):
                yield from self.alerts(child)

    def _children(self, element: Element) -> list[Element]:
        self._visits += len(element.nodes)
        if self._visits > _MAX_VISITS:
            raise _TooLarge
        return element.children


def _own_changes(before: Element, after: Element) -> Iterator[_Change]:
    name, had, has = _name(before), _states(before), _states(after)
    yield from ((_Rank.STATE, f"{name} became {state}") for state in sorted(has - had))
    yield from ((_Rank.STATE, f"{name} is no longer {state}") for state in sorted(had - has))
    texts = ["".join(node for node in one.nodes if isinstance(node, str)).split() for one in (before, after)]
    if texts[0] != texts[1] and after.tag != "textarea":
        yield _Rank.TEXT, f"the text of {name} changed{_quoted(' to ', after)}"
    if before.get("__playwright_value_") and not after.get("__playwright_value_"):
        yield _Rank.TEXT, f"{name} was emptied"
    had, has = set(before.get("class").split()), set(after.get("class").split())
    for verb, names in (("got", has - had), ("lost", had - has)):
        if names:
            yield _Rank.CLASS, f"{name} {verb} the class {' '.join(sorted(names)[:3])}"


def _states(element: Element) -> set[str]:
    states = {state for state in _ARIA_STATES if element.get(f"aria-{state}") == "true"}
    checked = {"checked"} if element.get("__playwright_checked_") == "true" else set()
    return states | checked | ({"disabled", "open"} & element.attributes.keys())


def _sort(element: Element) -> str | None:
    role = element.get("role")
    if element.tag == "dialog" or role in ("dialog", "alertdialog"):
        return "a dialog"
    return "an alert" if role in ("alert", "status") or _ALERT_CLASSES & set(element.get("class").split()) else None


def _key(element: Element) -> tuple[str, str]:
    return element.tag, element.get("id") or element.get("name")


def _name(element: Element) -> str:
    if given := element.get("id"):
        return f"{element.tag}#{given}"
    if given := element.get("name"):
        return f"{element.tag}[name={given}]"
    return ".".join([element.tag, *element.get("class").split()[:2]])


def _quoted(lead: str, element: Element) -> str:
    """A long text is left out, because a value that is cut in two could escape redaction."""
    words = _text(element)
    return f'{lead}"{words}"' if 0 < len(words) <= _LONGEST_QUOTE else ""


def _text(element: Element) -> str:
    return " ".join("".join(islice(_pieces(element), _MAX_QUOTED_NODES)).split())


def _pieces(element: Element) -> Iterator[str]:
    for node in element.nodes:
        yield node if isinstance(node, str) else " "
        if isinstance(node, Element) and node.is_shown and node.tag != "textarea":
            yield from _pieces(node)
