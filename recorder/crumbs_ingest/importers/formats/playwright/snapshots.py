"""The copies of the page that a trace has around each call. They are only compared, and never stored."""

from collections import defaultdict
from collections.abc import Iterator, Set
from dataclasses import dataclass
from typing import Any, NamedTuple

from crumbs_core.parsing.loose_values import text

_NEVER_SHOWN = {"head", "script", "style", "noscript", "template", "x-pw-glass"}


@dataclass(eq=False)
class Element:
    """Snapshots share the elements that did not change between them."""

    tag: str
    attributes: dict[str, Any]
    nodes: list["Element | str"]

    def get(self, name: str) -> str:
        return text(self.attributes.get(name))

    @property
    def children(self) -> list["Element"]:
        return [node for node in self.nodes if isinstance(node, Element) and node.is_shown]

    @property
    def is_shown(self) -> bool:
        """As far as the element itself tells. A snapshot does not say what a stylesheet hides."""
        closed = self.tag == "dialog" and "open" not in self.attributes
        hidden = "hidden" in self.attributes or "display:none" in self.get("style").replace(" ", "")
        return not (closed or hidden or self.tag in _NEVER_SHOWN or self.get("type") == "hidden")


class Snapshot(NamedTuple):
    call_id: str
    url: str
    root: Element


class Snapshots:
    """Those of the pages' main frames, in one file of a trace."""

    def __init__(self) -> None:
        self._by_frame: defaultdict[str, list[Snapshot]] = defaultdict(list)
        self._nodes: defaultdict[str, list[list[Element | str]]] = defaultdict(list)

    def add(self, given: Any) -> None:
        if not isinstance(given, dict) or not given.get("isMainFrame"):
            return
        frame = text(given.get("frameId"))
        self._nodes[frame].append([])
        try:
            root = _build(given.get("html"), self._nodes[frame])
        except (LookupError, TypeError, RecursionError):
            return
        if isinstance(root, Element):
            self._by_frame[frame].append(Snapshot(text(given.get("callId")), text(given.get("frameUrl"), 4000), root))

    def around(self, call_ids: Set[str]) -> Iterator[tuple[Snapshot, Snapshot]]:
        """For each of some calls, the page just before it acted, and as it was when the next one did, or in the end."""
        for snapshots in self._by_frame.values():
            places = defaultdict(list)
            for place, snapshot in enumerate(snapshots):
                if snapshot.call_id in call_ids:
                    places[snapshot.call_id].append(place)
            starts = [own[-2] for own in places.values() if len(own) > 1]
            for start, end in zip(starts, [*starts[1:], len(snapshots) - 1], strict=False):
                yield snapshots[start], snapshots[end]


def _build(given: Any, nodes: list[list[Element | str]]) -> Element | str:
    """`[[3, 7]]` stands for the eighth node that the snapshot three before this one completed."""
    node: Element | str
    match given:
        case [[int(snapshots_ago), int(place)]]:
            return nodes[-1 - snapshots_ago][place]
        case [str(tag), dict(attributes), *children]:
            node = Element(tag.lower(), attributes, [_build(child, nodes) for child in children])
        case [str(tag)]:
            node = Element(tag.lower(), {}, [])
        case str():
            node = given
        case _:
            raise TypeError("not a node")
    nodes[-1].append(node)
    return node
