"""Compares source text without regard to its formatting. Lines are numbered from 0."""

import re
import sys
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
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
_MAX_OCCURRENCES = 50


def line_key(line: str) -> str:
    """Remove what a formatter changes within a line: spaces outside strings, the kind of quotes, a last comma."""
    return _SPACE_OR_STRING.sub(r"\1", line).replace("'", '"').rstrip(",;\\")


def distinctive_length(line: str) -> int:
    """Count the characters of a line that could identify its author. Boilerplate has none."""
    imported = _IMPORT.match(line)
    if (imported and imported[1] in sys.stdlib_module_names) or _COMMON_OPENING.match(line):
        return 0
    words = [word for word in _WORD.findall(MASK.sub(" ", line)) if word.lower() not in _KEYWORDS]
    return 0 if words in (["0"], ["1"]) else sum(map(len, words))


class SourceText:
    def __init__(self, text: str) -> None:
        self.lines = text.removesuffix("\n").split("\n") if text else []
        self.keys = [line_key(line) for line in self.lines]
        self.numbers = range(len(self.lines))

    @cached_property
    def by_key(self) -> dict[str, list[int]]:
        """The numbers of the lines that have each key."""
        numbers = defaultdict(list)
        for number, key in enumerate(self.keys):
            numbers[key].append(number)
        return dict(numbers)

    @cached_property
    def unwrapped(self) -> list[str]:
        """The keys without the brackets and commas that come and go when a line is wrapped."""
        return [key.translate(_WRAPPING) for key in self.keys]

    @cached_property
    def joined(self) -> str:
        """The text as one string, which is the same however its lines are wrapped."""
        return "".join(self.unwrapped)

    @cached_property
    def offsets(self) -> list[int]:
        """Where each line starts in `joined`, and where the last ends."""
        return [0, *accumulate(map(len, self.unwrapped))]

    def distinctive(self, numbers: Iterable[int] | None = None) -> list[int]:
        """Return those of some lines, or of all, that are not boilerplate."""
        candidates = self.numbers if numbers is None else numbers
        return [number for number in candidates if distinctive_length(self.lines[number])]

    def contains(self, other: "SourceText", number: int) -> bool:
        """Whether this text has a line of another, however that is wrapped."""
        return other.keys[number] in self.by_key or other.unwrapped[number] in self.joined


def kept_lines(old: SourceText, new: SourceText) -> dict[int, list[int]]:
    """Map each line of `new` that was only kept, moved or formatted to the lines of `old` that it comes from."""
    blocks = SequenceMatcher(None, old.keys, new.keys).get_matching_blocks()
    kept = {block.b + step: [block.a + step] for block in blocks for step in range(block.size)}
    unmatched = set(old.numbers).difference(*kept.values())
    for number, key in enumerate(new.keys):
        if key and number not in kept:
            moved_from = next((each for each in old.by_key.get(key, ()) if each in unmatched), None)
            if moved_from is not None:
                kept[number] = [moved_from]
                unmatched.remove(moved_from)
    return kept | rewrapped_lines(old, unmatched, new, [number for number in new.numbers if number not in kept])


def rewrapped_lines(
    old: SourceText, old_numbers: set[int], new: SourceText, new_numbers: list[int]
) -> dict[int, list[int]]:
    """Map those of some new lines that come from splitting or joining some old lines to these old lines."""
    starts = {old.offsets[number] for number in old_numbers if old.unwrapped[number]}
    if not starts:
        return {}
    found: dict[int, list[int]] = {}
    for first in new_numbers:
        if first in found or not new.unwrapped[first]:
            continue
        offsets = (offset for offset in _occurrences(old.joined, new.unwrapped[first]) if offset in starts)
        for offset in islice(offsets, _MAX_OCCURRENCES):
            if aligned := _align(old, offset, new, first):
                found |= aligned
                starts.remove(offset)
                break
    return {number: found[number] for number in new_numbers if number in found}


def _occurrences(text: str, part: str) -> Iterator[int]:
    offset = -1
    while (offset := text.find(part, offset + 1)) >= 0:
        yield offset


def _align(old: SourceText, offset: int, new: SourceText, first: int) -> dict[int, list[int]]:
    """Map the new lines from `first` on to old lines, if the two agree from an offset up to where both end a line."""
    aligned = {}
    for number in new.numbers[first:]:
        line = new.unwrapped[number]
        if not line:
            continue
        if not old.joined.startswith(line, offset):
            break
        old_first = bisect_right(old.offsets, offset) - 1
        offset += len(line)
        old_last = bisect_right(old.offsets, offset - 1) - 1
        aligned[number] = list(range(old_first, old_last + 1))
        if offset == old.offsets[old_last + 1]:
            one_to_one = number == first and old_first == old_last
            return {} if one_to_one and _brackets_matter(old.lines[old_last], new.lines[number]) else aligned
    return {}


def _brackets_matter(old: str, new: str) -> bool:
    """On a line that was not wrapped, different brackets can change the meaning."""
    if line_key(old) == line_key(new):
        return False
    return old.count("()") != new.count("()") or bool(_ORDER_MATTERS.search(new))
