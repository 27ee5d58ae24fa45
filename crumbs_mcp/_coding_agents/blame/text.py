"""Source text, compared without regard to its formatting."""

import re
import sys
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate, islice

MASK = re.compile(r"<secret>|<[a-z_]+:[0-9a-f]{12}>")
_SPACE_OR_STRING = re.compile(r"""\s+|("[^"]*"|'[^']*')""")
_WRAPPING = str.maketrans("", "", "(),;")
_ORDER_MATTERS = re.compile(r"[-+*/%|&!]|\b(?:and|or|not)\b")
_WORD = re.compile(r"\w+")
_KEYWORDS = frozenset(
    """async await begin break case catch const continue default do done elif else end err error esac except exception
    export false fi finally fn for func function if in is let nil none not null ok pass private pub public raise return
    self static super then this throw true try undefined use strict var void while with yield as e def main __main__
    __name__ __init__ package property staticmethod classmethod dataclass override div span li ul tr td""".split()  # noqa: SIM905
)
_IMPORT = re.compile(r"\s*(?:from|import) (\w+)[\w., ()]*$")
_COMMON_OPENING = re.compile(r"#!|# -\*- coding|logger = logging.getLogger\(__name__\)|set -e\w*( pipefail)?$")
_MAX_PLACES = 50


def key(line: str) -> str:
    """A line without what a formatter changes in place: spaces outside strings, the kind of quotes, a last comma."""
    return _SPACE_OR_STRING.sub(r"\1", line).replace("'", '"').rstrip(",;\\")


def substance(line: str) -> int:
    """How many characters of a line could tell its author. Boilerplate has none."""
    imported = _IMPORT.match(line)
    if (imported and imported[1] in sys.stdlib_module_names) or _COMMON_OPENING.match(line):
        return 0
    words = [word for word in _WORD.findall(MASK.sub(" ", line)) if word.lower() not in _KEYWORDS]
    return 0 if words in (["0"], ["1"]) else sum(map(len, words))


class Text:
    """Lines are numbered from 0."""

    def __init__(self, text: str) -> None:
        self.lines = text.removesuffix("\n").split("\n") if text else []
        self.keys = [key(line) for line in self.lines]

    @cached_property
    def places(self) -> dict[str, list[int]]:
        """The lines that have each key."""
        places = defaultdict(list)
        for number, line in enumerate(self.keys):
            places[line].append(number)
        return dict(places)

    @cached_property
    def bare(self) -> list[str]:
        """The keys without the brackets and commas that come and go when a line is wrapped."""
        return [line.translate(_WRAPPING) for line in self.keys]

    @cached_property
    def stream(self) -> str:
        """The same for any wrapping of the text."""
        return "".join(self.bare)

    @cached_property
    def offsets(self) -> list[int]:
        """Where each line starts in `stream`, and where the last ends."""
        return [0, *accumulate(map(len, self.bare))]

    def telling(self, numbers: Iterable[int] | None = None) -> list[int]:
        """Those of some lines, or of all, that are no boilerplate."""
        return [n for n in (range(len(self.lines)) if numbers is None else numbers) if substance(self.lines[n])]

    def holds(self, other: "Text", number: int) -> bool:
        """Whether it has a line of another text, however that is wrapped."""
        return other.keys[number] in self.places or other.bare[number] in self.stream


def carried(old: Text, new: Text) -> dict[int, list[int]]:
    """For each line of `new` that was only kept, moved or formatted, the lines of `old` that it comes from."""
    blocks = SequenceMatcher(None, old.keys, new.keys).get_matching_blocks()
    found = {there + step: [here + step] for here, there, size in blocks for step in range(size)}
    left = set(range(len(old.keys))).difference(*found.values())
    for number, line in enumerate(new.keys):
        if (
            line
            and number not in found
            and (moved := next((n for n in old.places.get(line, ()) if n in left), -1)) >= 0
        ):
            found[number] = [moved]
            left.remove(moved)
    return found | rewrapped(old, left, new, [number for number in range(len(new.keys)) if number not in found])


def rewrapped(old: Text, among: set[int], new: Text, numbers: list[int]) -> dict[int, list[int]]:
    """For those of some lines of `new` that are lines `among` the old ones split or joined, those old lines."""
    found: dict[int, list[int]] = {}
    starts = {old.offsets[number] for number in among if old.bare[number]}
    for first in numbers if starts else ():
        if first in found or not new.bare[first]:
            continue
        for at in islice(filter(starts.__contains__, _occurrences(old.stream, new.bare[first])), _MAX_PLACES):
            if group := _group(old, at, new, first):
                found |= group
                starts.remove(at)
                break
    return {number: found[number] for number in numbers if number in found}


def _occurrences(text: str, part: str) -> Iterable[int]:
    at = -1
    while (at := text.find(part, at + 1)) >= 0:
        yield at


def _group(old: Text, at: int, new: Text, first: int) -> dict[int, list[int]]:
    """The lines from `first` on, if they agree with the old text from an offset up to where both end a line."""
    group = {}
    for number in range(first, len(new.bare)):
        if not (line := new.bare[number]):
            continue
        if not old.stream.startswith(line, at):
            break
        begins, ends = (bisect_right(old.offsets, offset) - 1 for offset in (at, at + len(line) - 1))
        group[number], at = list(range(begins, ends + 1)), at + len(line)
        if at == old.offsets[ends + 1]:
            in_place = number == first and begins == ends
            return {} if in_place and _brackets_matter(old.lines[ends], new.lines[number]) else group
    return {}


def _brackets_matter(old: str, new: str) -> bool:
    """On a line that was not wrapped, other brackets can be another meaning."""
    return key(old) != key(new) and (old.count("()") != new.count("()") or bool(_ORDER_MATTERS.search(new)))
