"""Extracts the features of a service's run: within each operation, its steps, logs, errors and their own times."""

import re
from collections import Counter

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.kinds import DbRow, Deploy, ExceptionEvent, Gap, Http, HttpServer, Log, Note, Span, Test
from crumbs_core.model.naming import is_operation, step_name
from crumbs_mcp._drift.agent_features import AGENT_KINDS
from crumbs_mcp._drift.profile import MAX_NAME, WHOLE_RUN, Profile, Scope

BOOKKEEPING = (Note, Gap, Deploy)
"""The events that say nothing about how a run behaved."""
_SKIPPED_KINDS = AGENT_KINDS | {view.KIND for view in (*BOOKKEEPING, DbRow)}
_VALUE = re.compile(r"<[a-z_]+:[0-9a-f]{12}>|(?<![\w.-])(?=[\w.-]*\d)[\w.-]+|\B'[^']*'")
_NAMED_VALUE = re.compile(r"[:=] ?(?=[^\s#])|\n")
_WORD = re.compile(r"[^\W\d]+")
_ID_IN_NAME = re.compile(r"(?<![^\W_])[0-9a-f-]*\d[0-9a-f-]*(?![^\W_])")
_MAX_TEXT = 300
_MIN_TEMPLATE_WORDS = 3


def add_service_features(bundle: Bundle, profile: Profile) -> None:
    """Add the features of everything that is not particular to agents."""
    entry_points = _entry_points(bundle)
    scopes = {entry.id: _scope(bundle, entry) for entry in set(entry_points.values())}
    step_counts: Counter[tuple[str, str]] = Counter()
    for event in bundle.events:
        if event.kind in _SKIPPED_KINDS:
            continue
        entry = entry_points[event.id]
        scope = scopes[entry.id]
        profile.scopes.add(scope)
        if isinstance(event, Log):
            signal = "error_log" if event.failed else "log"
            profile.flag(scope, signal, log_template(event.message or event.name), seq=event.seq)
        elif isinstance(event, ExceptionEvent):
            profile.flag(scope, "exception", event.type or event.name, seq=event.seq)
        else:
            name = _name(bundle, event)
            if event is not entry:
                profile.flag(scope, "step", name, seq=event.seq)
                step_counts[entry.id, name] += 1
            elif parent := bundle.by_id.get(event.parent or ""):
                caller = scopes[entry_points[parent.id].id]
                profile.callers[scope].add(caller)
                profile.flag(caller, "step", name, seq=event.seq)
            _add_outcome(profile, event, scope, name)
            _add_duration(bundle, profile, event, scope, name)
    for (entry_id, name), count in step_counts.items():
        profile.measure(scopes[entry_id], "step_count", name, count)


def log_template(message: str) -> str:
    """Return the fixed start of a log line: without numbers, ids and quoted values, and up to its first named value."""
    text = _VALUE.sub("#", message[:_MAX_TEXT].strip())
    for named_value in _NAMED_VALUE.finditer(text):
        if len(_WORD.findall(text, 0, named_value.start())) >= _MIN_TEMPLATE_WORDS:
            text = text[: named_value.start()]
            break
    return " ".join(text.split())


def _name(bundle: Bundle, event: Event) -> str:
    """Name a step without its ids, so that `order 1042` and `order 1043` are one. `load_v2` keeps its name."""
    if isinstance(event, Span):
        is_agent_run = event.parent is None and bundle.overview.agent
        return WHOLE_RUN if is_agent_run else _ID_IN_NAME.sub("#", event.name[:_MAX_TEXT])
    name_says_kind = event.kind.startswith(("http.", "db.", "ui.")) or is_operation(event)
    return step_name(event) if name_says_kind else f"{event.kind} {event.name}"


def _scope(bundle: Bundle, entry: Event) -> Scope:
    """An agent's runs are one scope, whatever each is called. So are a service's events outside any work."""
    if bundle.overview.agent and (entry.parent is None or entry.kind in AGENT_KINDS):
        return Scope(entry.service, bundle.overview.agent)
    if entry.duration_ms is None and not is_operation(entry):
        return Scope(entry.service)
    return Scope(entry.service, operation=_name(bundle, entry)[:MAX_NAME])


def _entry_points(bundle: Bundle) -> dict[str, Event]:
    """Map each event's id to the event by which its service was entered."""
    entry_points: dict[str, Event] = {}
    for event in bundle.events:
        top, visited = event, {event.id}
        while top.id not in entry_points and not isinstance(top, (HttpServer, Test)):
            parent = bundle.by_id.get(top.parent or "")
            if parent is None or parent.service != top.service or parent.id in visited:
                break
            top = parent
            visited.add(top.id)
        entry_points |= dict.fromkeys(visited, entry_points.get(top.id, top))
    return entry_points


def _add_outcome(profile: Profile, event: Event, scope: Scope, name: str) -> None:
    if event.failed:
        profile.flag(scope, "failure", name, seq=event.seq)
    elif (code := Http.status_code.of(event)) and code >= 400:
        profile.flag(scope, "status", name, f"{code:.0f}", seq=event.seq)


def _add_duration(bundle: Bundle, profile: Profile, event: Event, scope: Scope, name: str) -> None:
    """Measure a step without the steps inside it. What a call adds to the callee's time is time in transit."""
    if event.duration_ms is None or not event.timed:
        return
    steps = [step for step in _steps_inside(bundle, event) if step.duration_ms is not None]
    if not steps:
        profile.measure(scope, "step_duration", name, event.duration_ms)
        return
    if event.parent not in bundle.by_id:
        profile.measure(scope, "total_duration", name, event.duration_ms)
    if not all(step.timed for step in steps):
        return
    if len(steps) == 1 and steps[0].service != event.service and not is_operation(event):
        transit = max(0.0, event.duration_ms - (steps[0].duration_ms or 0))  # needs no common clock
        profile.measure(Scope(steps[0].service), "transit", event.service or "", transit)
    else:
        profile.measure(
            scope, "own_duration", name, max(0.0, event.duration_ms - _seconds_covered(event, steps) * 1000)
        )


def _seconds_covered(event: Event, steps: list[Event]) -> float:
    """Return for how much of an event's time at least one of its steps was running."""
    covered, reached = 0.0, event.ts
    for step in sorted(steps, key=lambda step: step.ts):
        covered += max(0.0, min(step.end, event.end) - max(step.ts, reached))
        reached = max(reached, step.end)
    return covered


def _steps_inside(bundle: Bundle, event: Event) -> list[Event]:
    """The parent of an agent's step is the step that caused it, so such chains are followed to their ends."""
    children = bundle.children(event)
    descendants: dict[str, Event] = {}
    pending = [child for child in children if child.kind in AGENT_KINDS]
    while pending:
        for step in bundle.children(pending.pop()):
            if step.id not in descendants:
                descendants[step.id] = step
                if step.kind in AGENT_KINDS:
                    pending.append(step)
    return [*children, *descendants.values()]
