"""Sorts a bundle's events into groups of those that are alike, so that a few examples can stand for each group.

A group is never coarser than those that the detectors count, so they can add up what its examples stand for.
"""

from array import array
from collections import Counter, deque
from collections.abc import Hashable
from typing import NamedTuple

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import DbQuery, ExceptionEvent, Gap, Http, Log, Note
from crumbs_core.model.naming import message_shape, statement_shape, step_name
from crumbs_core.parsing.log_exceptions import ExceptionFinder
from crumbs_core.parsing.log_lines import judge, parse_line
from crumbs_core.parsing.log_signs import Sign, line_shape

_MAX_GROUPS = 50_000
"""Of errors, and as many of other events."""
_MAX_IN_FAMILY = 500
_WORDS_OF_FAMILY = 4
_LINES_PER_RECORD = 2**20
_ERRORS = frozenset((Sign.ERROR, Sign.STEP_FAILED, Sign.JOB_FAILED))
_BOUNDS_OF_STEPS = frozenset((Sign.COMMAND, Sign.STEP_PASSED, Sign.STEP_FAILED))


class Group(NamedTuple):
    seqs: "array[int]"
    is_error: bool
    place: int
    """How many groups of its family came before it. A family's texts begin with the same words."""


class Groups:
    """The lines of a log that say nothing about a failure are in no group."""

    def __init__(self) -> None:
        self.groups: dict[int, Group] = {}
        self.ungrouped_errors = array("q")
        """Those that came when there were too many groups."""
        self.bounds_of_steps = array("q")
        self._families: Counter[int] = Counter()
        self._counts: Counter[bool] = Counter()
        self._finder = ExceptionFinder()
        self._recent_errors: deque[int] = deque(maxlen=20)

    def add(self, event: Event) -> None:
        if isinstance(event, Log) and "line" in event.data:
            self._add_line(event)
        elif isinstance(event, Note | Gap):
            self._add(event.seq, event.kind, event.id, "", is_error=True)
        elif not event.open:
            family = event.kind, event.service, event.status, Http.status_code.of(event)
            text = message_shape(event.error or Log.message.of(event))
            self._add(event.seq, family, _work(event), text, is_error=event.failed)

    def _add_line(self, record: Log) -> None:
        seq = record.seq
        judged = judge(parse_line(record.message), record.data, self._finder, seq * _LINES_PER_RECORD)
        if len(judged) == 1 and judged[0][1] < Sign.HINT and not judged[0][2]:  # most lines
            return
        telling = [(sign, line_shape(text)) for text, sign, _ in judged if sign >= Sign.HINT]
        for place, text in (exception for _, _, exception in judged if exception):
            if (earlier := place // _LINES_PER_RECORD) == seq:
                telling.append((Sign.ERROR, line_shape(text)))
            elif earlier not in self._recent_errors:
                self._recent_errors.append(earlier)
                self._add(earlier, record.parent, Sign.ERROR, line_shape(text), is_error=True)
        if any(sign in _BOUNDS_OF_STEPS for sign, _ in telling):
            self.bounds_of_steps.append(seq)
        if errors := [one for one in telling if one[0] in _ERRORS]:
            self._recent_errors.append(seq)
        if telling := errors or telling:
            self._add(seq, record.parent, tuple(telling), telling[0][1], is_error=bool(errors))

    def _add(self, seq: int, family: Hashable, what: Hashable, text: str, *, is_error: bool) -> None:
        key = hash((family, what, text, is_error))
        if key not in self.groups:
            kin = hash((family, is_error, *text.split(maxsplit=_WORDS_OF_FAMILY)[:_WORDS_OF_FAMILY]))
            if self._families[kin] >= _MAX_IN_FAMILY or self._counts[is_error] >= _MAX_GROUPS:
                self.ungrouped_errors.extend([seq] if is_error else [])
                return
            self.groups[key] = Group(array("q"), is_error, self._families[kin])
            self._families[kin] += 1
            self._counts[is_error] += 1
        self.groups[key].seqs.append(seq)


def _work(event: Event) -> Hashable:
    if isinstance(event, DbQuery):
        return event.name, event.database, statement_shape(event)
    if isinstance(event, ExceptionEvent):
        return event.type, event.handled, *((frame.file, frame.line) for frame in event.own_frames[:1])
    return step_name(event), Log.level.of(event)
