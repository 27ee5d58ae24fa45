"""A bundle's numbered lines, parsed and weighed once for the findings and the section that quote them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import (
    ExceptionEvent,
    Log,
    Test,
)
from crumbs_core.parsing.log_exceptions import ExceptionFinder
from crumbs_core.parsing.log_fields import LogFields
from crumbs_core.parsing.log_lines import LogLine, as_pairs, judge, parse_line
from crumbs_core.parsing.log_signs import Sign
from crumbs_mcp._debugging.logs.weights import OutputLine, Weights, weigh
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.groups import groups


@dataclass
class LogOutput:
    """The log events that are not blank, of one imported log or one command."""

    owner: Event | None
    records: list[Log]
    failed: bool
    has_structured_failure: bool
    """The bundle has a recorded exception or a failed test, which says more than the text about it."""

    @cached_property
    def lines(self) -> list[OutputLine]:
        """A record whose message has several lines gives one for each."""
        return _lines(self.records)

    def last_lines(self, count: int) -> list[OutputLine]:
        """Return the last lines, without parsing the others."""
        return _lines(self.records[-count:])[-count:]

    @property
    def has_unknown_end(self) -> bool:
        return self.owner is not None and self.owner.status == "unknown"

    @property
    def may_have_failed(self) -> bool:
        """Whether the log does not say how it ended, and mentions something that went wrong."""
        return self.has_unknown_end and any(line.sign in (Sign.HINT, Sign.FALLOUT) for line in self.lines)

    @cached_property
    def weights(self) -> Weights:
        return weigh(self.lines)


def outputs(case: Case) -> list[LogOutput]:
    """Return the output of each log or command. Use it through `case.derived`."""
    bundle = case.bundle
    numbered = [record for record in bundle.of(Log) if record.line and not _is_blank(record)]
    if not numbered:
        return []
    structured = any(event.failed and not ExceptionEvent.handled.of(event) for event in bundle.of(ExceptionEvent, Test))
    found = []
    for records in groups(numbered, lambda record: record.parent):
        owner = bundle.by_id.get(records[0].parent or "") or bundle.head
        # Unfinished work counts as failed, because the reader wants to know where it stands.
        failed = owner.failed if owner and owner.status else bundle.overview.status != "ok"
        found.append(LogOutput(owner, _oldest_first(records), failed, structured))
    return found


def _oldest_first(records: list[Log]) -> list[Log]:
    """Reverse an export from a log service or from Windows, which put the newest record first."""
    newest_first = records[0].ts > records[-1].ts and all(one.ts >= other.ts for one, other in pairwise(records))
    is_export = newest_first and all(record.has(Log.level) or record.has(Log.attributes) for record in records)
    return records[::-1] if is_export else records


def _is_blank(record: Log) -> bool:
    """A row of a table may have only attributes. A container's blank line has only its stream."""
    return not (record.message.strip() or record.attributes.keys() - {"stream", "attrs"})


def _lines(records: list[Log]) -> list[OutputLine]:
    lines: list[OutputLine] = []
    finder = ExceptionFinder()
    for record in records:
        parsed, first = parse_line(record.message), len(lines)
        for text, sign, exception in judge(parsed, record.data, finder, first):
            full_text = _with_fields(record, parsed, text, sign) if len(lines) == first else text
            lines.append(OutputLine(record, text, full_text, sign))
            if exception:
                lines[exception[0]] = lines[exception[0]]._replace(sign=Sign.ERROR, names_exception=True)
    return lines


def _with_fields(record: Log, parsed: LogLine, text: str, sign: Sign) -> str:
    """Return a record's first line. Its message comes before its other fields, because a long line is cut."""
    level, attributes = parsed.level or record.level, record.attributes
    if not (level or attributes):
        return record.message.partition("\n")[0]
    others = parsed.fields.others if parsed.fields and parsed.fields.message else {}
    if sign == Sign.ERROR and record.message:
        others = others | {key: held for key, held in LogFields(attributes).others.items() if held != record.source}
    source = f"{record.source}:" if record.source else ""
    stated_level = "" if record.default_level else level.upper()
    return " ".join(filter(None, (source, parsed.prefix.strip(), stated_level, text, as_pairs(others))))
