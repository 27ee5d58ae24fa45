"""The features of a service's run: within each operation, its steps, logs, errors and their own times."""

import re
from collections import Counter

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.naming import is_operation, step_name
from crumbs_mcp._drift import agents
from crumbs_mcp._drift.profile import LONGEST_NAME, Profile, Scope

NO_BEHAVIOUR = frozenset({"note", "gap", "deploy"})
_LEFT_OUT = NO_BEHAVIOUR | agents.KINDS | {"db.row"}
_VALUE = re.compile(r"<[a-z_]+:[0-9a-f]{12}>|(?<![\w.-])(?=[\w.-]*\d)[\w.-]+|\B'[^']*'")
_NAMED_VALUE = re.compile(r"[:=] ?(?=[^\s#])|\n")
_WORD = re.compile(r"[^\W\d]+")


def profile_services(bundle: Bundle, profile: Profile) -> None:
    """Add the features of everything that is not particular to agents."""
    entries = _entries(bundle)
    scopes = {entry.id: _scope(bundle, entry) for entry in entries.values()}
    counts: Counter[tuple[str, str]] = Counter()
    for event in bundle.events:
        if event.kind in _LEFT_OUT:
            continue
        entry = entries[event.id]
        profile.scopes.add(scope := scopes[entry.id])
        if event.kind == "log":
            signal = "error_log" if event.failed else "log"
            profile.flag(scope, signal, template(event.text("message") or event.name), seq=event.seq)
        elif event.kind == "exception":
            profile.flag(scope, "exception", event.text("type") or event.name, seq=event.seq)
        else:
            name = _name(bundle, event)
            parent = bundle.by_id.get(event.parent or "")
            if event is not entry:
                profile.flag(scope, "step", name, seq=event.seq)
                counts[entry.id, name] += 1
            elif parent:
                profile.callers[scope].add(caller := scopes[entries[parent.id].id])
                profile.flag(caller, "step", name, seq=event.seq)
            if event.failed:
                profile.flag(scope, "failure", name, seq=event.seq)
            elif (code := event.number("status_code")) and code >= 400:
                profile.flag(scope, "status", name, f"{code:.0f}", seq=event.seq)
            _time(bundle, profile, event, scope, name)
    for (entry_id, name), count in counts.items():
        profile.measure(scopes[entry_id], "step_count", name, count)


def template(message: str) -> str:
    """The fixed start of a log line: without numbers, ids and quoted values, and up to its first named value."""
    text = _VALUE.sub("#", message[:300].strip())
    cut = next((m.start() for m in _NAMED_VALUE.finditer(text) if len(_WORD.findall(text, 0, m.start())) >= 3), None)
    return " ".join(text[:cut].split())


def _name(bundle: Bundle, event: Event) -> str:
    if event.kind == "span":
        return "the run" if event.parent is None and bundle.overview.agent else _span_name(event.name)
    known = event.kind.startswith(("http.", "db.", "ui.")) or is_operation(event)
    return step_name(event) if known else f"{event.kind} {event.name}"


def _span_name(name: str) -> str:
    """`order 1042` and `order 1043` are one step, and `load_v2` keeps its name."""
    return re.sub(r"(?<![^\W_])[0-9a-f-]*\d[0-9a-f-]*(?![^\W_])", "#", name[:300])


def _scope(bundle: Bundle, entry: Event) -> Scope:
    """An agent's runs are one population, whatever each is called; so are a service's events outside any work."""
    if bundle.overview.agent and (entry.parent is None or entry.kind in agents.KINDS):
        return Scope(entry.service, bundle.overview.agent)
    loose = entry.duration_ms is None and not is_operation(entry)
    return Scope(entry.service, None, "" if loose else _name(bundle, entry)[:LONGEST_NAME])


def _entries(bundle: Bundle) -> dict[str, Event]:
    """For each event, the one by which its service was entered."""
    entries: dict[str, Event] = {}
    for event in bundle.events:
        path = {event.id: event}
        while event.id not in entries and event.kind not in ("http.server", "test"):
            parent = bundle.by_id.get(event.parent or "")
            if parent is None or parent.service != event.service or parent.id in path:
                break
            event = path[parent.id] = parent
        entries |= dict.fromkeys(path, entries.get(event.id, event))
    return entries


def _time(bundle: Bundle, profile: Profile, event: Event, scope: Scope, name: str) -> None:
    """Only a step's own time is its own doing. What a call adds to the callee's time belongs to the way between."""
    if event.duration_ms is None or not event.timed:
        return
    children = bundle.children(event)
    steps = [step for step in (*children, *_led_to(bundle, children)) if step.duration_ms is not None]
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
        return
    busy, reached = 0.0, event.ts
    for step in sorted(steps, key=lambda step: step.ts):
        busy += max(0.0, min(step.end, event.end) - max(step.ts, reached))
        reached = max(reached, step.end)
    profile.measure(scope, "own_duration", name, max(0.0, event.duration_ms - busy * 1000))


def _led_to(bundle: Bundle, children: list[Event]) -> list[Event]:
    """An agent's steps hang from what caused them, so a run's steps are not all its children."""
    found: dict[str, Event] = {}
    pending = [child for child in children if child.kind in agents.KINDS]
    while pending:
        for event in bundle.children(pending.pop()):
            if event.id not in found:
                found[event.id] = event
                pending += [event] * (event.kind in agents.KINDS)
    return list(found.values())
