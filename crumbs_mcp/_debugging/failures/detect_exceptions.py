"""Exceptions, with the line that raised, its locals, and what led to them."""

import re
from collections.abc import Iterator
from typing import Any

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event, mapping_of, text_of
from crumbs_core.model.naming import message_shape, own_frames
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._findings.groups import groups, times
from crumbs_mcp._render.labels import frame_line, statement, thrown
from crumbs_mcp._render.quoting import gutter, literal, quote
from crumbs_mcp._runs.values import is_opaque

_RELATIONS = {"cause": "Caused by", "context": "Raised while handling", "member": "In the group:"}
_CALLERS = 3
_STACK_LINES = 8
_GROUPS_EXPLAINED = 50


def detect(case: Case) -> Iterator[Evidence]:
    for place, group in enumerate(groups(case.bundle.of_kind("exception"), _sameness)):
        event = next((event for event in group if not event.data.get("handled")), group[0])
        failed_above = [above for above in case.bundle.ancestors(event) if above.failed]
        in_page = event.data.get("in_page")  # a test may pass although a script of its page threw
        handled = event.data.get("handled") or (
            event.data.get("propagated") and not in_page and case.bundle.overview.status != "failed"
        )
        fate = _fate(event, bool(handled and not failed_above))
        signs = _other_signs(case.bundle, event) if place < _GROUPS_EXPLAINED else []
        queries = [f"From {statement(sign)}" for sign in signs if sign.kind == "db.query"]
        details = _details(event)
        # One that was logged and then got away is in the bundle twice.
        # And a tracer notes one exception on each span that it passes.
        passed = {above.id for other in group[:100] for above in case.bundle.ancestors(other)[1:]}
        repeats = [e for e in group if e.data.get("handled") == event.data.get("handled") and e.parent not in passed]
        yield Evidence(
            thrown(event.data, event.name) + fate + times(repeats),
            92 if not handled else 88 if failed_above else 68,
            [event, *(other for other in group if other is not event)],
            details[:2] + queries[:1] + details[2:],
            [above for other in group[:100] for above in case.bundle.ancestors(other) if above.failed] + signs,
        )


def _fate(event: Event, caught: bool) -> str:
    if event.data.get("in_page"):
        return " was uncaught in the page"
    if event.data.get("in_greenlet"):
        return " ended its greenlet"
    return " was caught" if caught else ""


def _sameness(event: Event) -> tuple[Any, ...]:
    frame = next(iter(own_frames(event.data)), {})
    return (
        event.service,
        event.name,
        message_shape(event.text("message")),
        str(frame.get("file")),
        str(frame.get("line")),
    )


def _details(event: Event) -> list[str]:
    frames = own_frames(event.data)
    told: set[str] = set()
    lines = _frame(frames[0], 500, told) if frames else _stack_text(event.text("stacktrace"))
    for link in [link for link in event.mappings("chain") if thrown(link) != thrown(event.data)][:4]:
        lines.append(f"{_RELATIONS.get(text_of(link.get('relation')), 'After')} {thrown(link, limit=200)}")
        inner = own_frames(link)[:1]
        if inner and inner[0].get("in_app"):
            lines += [f"  {line}" for line in _frame(inner[0], 250, told)]
    for frame in frames[1 : 1 + _CALLERS]:
        first, *rest = _frame(frame, 300, told)
        lines += [f"called from {first}", *rest]
    return lines + [f"Note: {quote(note)}" for note in event.texts("notes")[:3]]


def _frame(frame: dict[str, Any], room: int, told: set[str]) -> list[str]:
    """A frame's line and, in about `room` characters, its locals that are not `told` yet, first those on the line."""
    mentioned = set(re.findall(r"\w+", text_of(frame.get("source"))))
    shown: list[str] = []
    for variable, held in sorted(mapping_of(frame.get("locals")).items(), key=lambda item: item[0] not in mentioned):
        if room > 0 and not is_opaque(held) and (fact := f"{variable} {held}") not in told:
            told.add(fact)
            shown.append(f"{variable} = {literal(held, 240 if variable in mentioned else 100)}")
            room -= len(shown[-1])
    return [frame_line(frame), *([f"  locals {quote('; '.join(shown), 900)}"] if shown else [])]


def _stack_text(text: str) -> list[str]:
    """The end of a Python traceback, and the start of any other: there the innermost frames are."""
    lines = [line.strip() for line in text[:200_000].split("\n") if line.strip(" ^~\r")]
    return [
        gutter("", line, 200)
        for line in (lines[-_STACK_LINES:] if "most recent call last" in text else lines[:_STACK_LINES])
    ]


def _other_signs(bundle: Bundle, event: Event) -> list[Event]:
    """The log records and failed steps that report this same exception."""
    links = [event.data, *event.mappings("chain")]
    messages = [message for link in links if len(message := text_of(link.get("message"))[:200]) > 8]
    return [
        other
        for other in bundle.of_kind("log", "db.query", "http.client")
        if (other.kind == "log" and other.text("exception") == event.name)
        or (other.failed and any(message in (other.text("error") or other.text("message")) for message in messages))
    ]
