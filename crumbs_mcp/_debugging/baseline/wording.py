"""The sentences for differences from the baseline."""

from collections.abc import Iterator
from typing import assert_never

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import DbQuery, Http, Log
from crumbs_core.model.naming import step_name
from crumbs_mcp._debugging.baseline.anomalies import Anomaly, Deviation, Range
from crumbs_mcp._debugging.baseline.changed_reply import ChangedReply
from crumbs_mcp._debugging.baseline.detect_differences import BaselineDifference
from crumbs_mcp._debugging.baseline.differences import Difference
from crumbs_mcp._debugging.baseline.features import Feature, row_identity
from crumbs_mcp._render.labels import at, label
from crumbs_mcp._render.page import Page, wording
from crumbs_mcp._render.phrases import count, duration
from crumbs_mcp._render.quoting import literal, name, quote, value
from crumbs_mcp._runs.values import is_volatile, type_name


@wording.register
def _baseline_difference(facts: BaselineDifference, page: Page) -> Iterator[str]:
    yield difference_text(facts.difference)
    if facts.written_by:
        yield from wording(facts.written_by, page)


@wording.register
def _difference(facts: Difference, page: Page) -> Iterator[str]:
    yield difference_text(facts)


@wording.register
def _changed_reply(facts: ChangedReply, page: Page) -> Iterator[str]:
    changes = []
    for change in facts.changes:
        after = "(missing)" if change.removed else literal(change.after, 60)
        changes.append(f"{change.path or 'body'}: {literal(change.before, 60)} -> {after}")
    citation = page.cite(facts.earlier_run.operation, facts.earlier_run.bundle.id)
    yield f"The same input and rows got another reply before {citation}: {quote('; '.join(changes), 400)}"


def difference_text(difference: Difference) -> str:
    """Return a sentence such as `orders.tax_rate as read is null, but set in all 12 passing runs`."""
    feature = difference.feature
    subject = _value_subject(difference, feature) if feature else _step_subject(difference.step or difference.event)
    here, usual = _both_sides(difference.anomaly)
    if difference.origin == "variable":
        here = "is not set" if difference.anomaly.value is None else here
        usual = "not set" if difference.anomaly.usual is None else usual
    runs = f"{difference.compared} passing runs"
    if difference.sampled:
        runs += " sampled"
    if difference.compared < difference.baseline_size:
        runs += " that have it"
    if difference.deviation is Deviation.EXTRA_STEP:
        return f"{subject} {here} here, and in none of {runs}"
    how_many = "all" if difference.unanimous else f"{difference.anomaly.agreeing} of"
    return f"{subject} {here}, but {usual} in {how_many} {runs}"


def _step_subject(event: Event) -> str:
    if isinstance(event, Log):
        return f"The line that logs {quote(event.message, 80)}"
    return (name(step_name(event)) if isinstance(event, Http) else label(event)) + at(event)


def _value_subject(difference: Difference, feature: Feature) -> str:
    path = name(difference.anomaly.path) if difference.anomaly.path else "the body"
    column = name(f"{feature.subject}.{difference.anomaly.path}".lstrip("."))
    match feature.origin:
        case "read":
            return f"{column} as read"
        case "row":
            return f"{column}{_of_row(difference, feature.subject)} as read"
        case "wrote":
            return f"{column} as written"
        case "sent":
            return f"{path} in the request to {name(feature.subject)}"
        case "received":
            return f"{path} in the reply of {name(feature.subject)}"
        case "noted":
            return f"{path} of {name(feature.subject)}" if feature.subject else path
        case "variable":
            return f"The environment variable {path}"
        case "reply":
            return f"{path} in the reply"
    return f"{feature.origin.capitalize()} {path}"


def _of_row(difference: Difference, table: str) -> str:
    query, row = difference.event, difference.observation and difference.observation.row
    if not (isinstance(query, DbQuery) and row):
        return ""
    if identity := row_identity(query, row, table):
        return " of " + quote(", ".join(f"{column}={literal(cell, 40)}" for column, cell in identity.items()), 100)
    return f" of {quote(literal(query.params, 80), 100)}" if query.params else ""


def _both_sides(anomaly: Anomaly) -> tuple[str, str]:
    """Return what holds in this run, and what holds in the baseline."""
    own, usual = anomaly.value, anomaly.usual
    match anomaly.deviation:
        case Deviation.NULL:
            return "is null", f"set{_such_as(anomaly)}"
        case Deviation.NOT_NULL:
            return f"is {value(own, 80)}", "null"
        case Deviation.MISSING_KEY:
            instead = f" (new instead: {value(anomaly.new_keys, 200)})" if anomaly.new_keys else ""
            return f"is missing{instead}", f"present{_such_as(anomaly)}"
        case Deviation.NEW_KEY:
            return f"is {value(own, 100)}", "absent"
        case Deviation.TYPE:
            return f"is {type_name(own)}, {value(own, 120)}", type_name(usual) + _such_as(anomaly)
        case Deviation.BLANK:
            return f"is {value(own, 80)}", f"not empty{_such_as(anomaly)}"
        case Deviation.WHITESPACE:
            return f"is {value(own, 80)}, with white space around it", "without"
        case Deviation.FORMAT:
            return f"is {value(own, 80)}", f"in another format, like {quote(usual, 60)},"
        case Deviation.CONSTANT:
            return f"is {value(own, 80)}", value(usual, 80)
        case Deviation.RARE:
            return f"is {value(own, 80)}", f"one of {value(usual, 120)}"
        case Deviation.OUT_OF_RANGE | Deviation.FAR_OUT_OF_RANGE:
            return f"is {value(own, 80)}", _range(usual)
        case Deviation.LARGER | Deviation.HUGE | Deviation.EMPTINESS:
            return f"has {count(own, anomaly.unit)}", _range(usual)
        case Deviation.EXTRA_STEP:
            return "ran", "did not run"
        case Deviation.SKIPPED_STEP:
            return "did not run", "ran"
        case Deviation.REPEATED_STEP:
            return f"ran {own} times", _range(usual)
        case Deviation.SLOW_STEP:
            return f"took {duration(own)}", f"at most {duration(usual)}"
        case Deviation.STATUS_CODE:
            return f"answered {own:.0f}", " or ".join(f"{code:.0f}" for code in usual) or "no reply"
    assert_never(anomaly.deviation)


def _such_as(anomaly: Anomaly) -> str:
    return "" if is_volatile(anomaly.path, anomaly.usual) else f" (such as {value(anomaly.usual, 60)})"


def _range(numbers: Range) -> str:
    low, high = f"{numbers.low:.12g}", f"{numbers.high:.12g}"
    return low if low == high else f"{low} to {high}"
