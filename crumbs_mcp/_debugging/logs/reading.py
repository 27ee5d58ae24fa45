"""A bundle's numbered lines, weighed once for the findings and the section that quote them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from crumbs_core.model.event import Event
from crumbs_core.parsing.log_exceptions import ExceptionFinder
from crumbs_core.parsing.log_fields import LogFields
from crumbs_core.parsing.log_lines import LogLine, as_pairs, judge, parse_line
from crumbs_core.parsing.log_signs import Sign
from crumbs_mcp._debugging.logs.weights import Row, Weights, weigh
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.groups import groups

_LONGEST_QUOTED = 135


@dataclass
class Output:
    """The lines that are not blank, of one log or one command."""

    owner: Event | None
    lines: list[Event]
    failed: bool
    outshone: bool
    """The bundle has a recorded exception or a failed test, which says more than the text about it."""

    @cached_property
    def rows(self) -> list[Row]:
        """An entry with a message of several lines has a row for each."""
        return _rows(self.lines)

    def last_rows(self, count: int) -> list[Row]:
        """The last rows, without the work of reading the others."""
        return _rows(self.lines[-count:])[-count:]

    @property
    def in_doubt(self) -> bool:
        """It gives no verdict, and speaks of something that went wrong."""
        undecided = self.owner is not None and self.owner.status == "unknown"
        return undecided and any(row.sign in (Sign.HINT, Sign.FALLOUT) for row in self.rows)

    @cached_property
    def weights(self) -> Weights:
        return weigh(self.rows)


def outputs(case: Case) -> list[Output]:
    """For `Case.derived`."""
    bundle = case.bundle
    numbered = [event for event in bundle.of_kind("log") if event.number("line") and _says_something(event)]
    if not numbered:
        return []
    outshone = any(event.failed and not event.data.get("handled") for event in bundle.of_kind("exception", "test"))
    found = []
    for lines in groups(numbered, lambda event: event.parent):
        owner = bundle.by_id.get(lines[0].parent or "") or bundle.head
        # Of work that has not finished, the reader also wants to know where it stands.
        failed = owner.failed if owner and owner.status else bundle.overview.status != "ok"
        found.append(Output(owner, _oldest_first(lines), failed, outshone))
    return found


def _oldest_first(lines: list[Event]) -> list[Event]:
    """Log services and Windows export the newest record first."""
    newest_first = lines[0].ts > lines[-1].ts and all(one.ts >= other.ts for one, other in pairwise(lines))
    are_records = newest_first and all("level" in line.data or "attributes" in line.data for line in lines)
    return lines[::-1] if are_records else lines


def _says_something(event: Event) -> bool:
    """A row of a table may have no message. A container's blank line has only its stream."""
    return bool(event.text("message").strip() or event.mapping("attributes").keys() - {"stream", "attrs"})


def _rows(events: list[Event]) -> list[Row]:
    rows: list[Row] = []
    finder = ExceptionFinder()
    for event in events:
        line, first = parse_line(event.text("message")), len(rows)
        for text, sign, exception in judge(line, event.data, finder, first):
            shown = _first_line(event, line, text, sign) if len(rows) == first else text
            size = min(len(shown), _LONGEST_QUOTED) // 4 + 4
            rows.append(Row(event, text, shown, sign, event.data.get("red") is True, size))
            if exception:
                rows[exception[0]] = rows[exception[0]]._replace(sign=Sign.ERROR, names_exception=True)
    return rows


def _first_line(event: Event, line: LogLine, text: str, sign: Sign) -> str:
    """A line of text is shown as it stands. A record has its message first, since a long line is cut."""
    level, attributes = line.level or event.text("level"), event.mapping("attributes")
    if not (level or attributes):
        return event.text("message").partition("\n")[0]
    others = line.fields.others if line.fields and line.fields.message else {}
    if sign == Sign.ERROR and event.text("message"):
        others = others | {
            key: held for key, held in LogFields(attributes).others.items() if held != event.text("source")
        }
    source = f"{event.text('source')}:" if event.text("source") else ""
    marked = "" if event.data.get("default_level") else level.upper()
    return " ".join(filter(None, (source, line.prefix.strip(), marked, text, as_pairs(others))))
