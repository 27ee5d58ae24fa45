"""Requests that were sent again."""

import re

from crumbs_core.model.event import Event
from crumbs_core.model.keys import place_of
from crumbs_mcp._debugging.baseline.peers import earlier_runs
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import is_identifier, is_incidental, scalars
from crumbs_mcp._runs.writes import changed_columns, changed_values, uncommitted, undone

_HIDDEN = re.compile(r"<(?:[A-Za-z_]\w*|cut: .*|\d+ bytes)>$")


def original(case: Case, run: Run) -> Run | None:
    """The last run before this one that was asked the very same and also changed something."""
    if not effects(run) or not run.input:
        return None
    same = (other for other in earlier_runs(case, run) if identity(other) == identity(run))
    return next((other for other in same if _targets(other) & _targets(run)), None)


def identity(run: Run) -> str:
    """Equal for two requests that ask the same, on behalf of the same caller as far as that shows."""
    headers = run.operation.mapping("request_headers")
    telling = {name: held for name, held in headers.items() if any(w in name for w in ("idempot", "user", "tenant"))}
    return str([run.input, telling, run.operation.session])


def effects(run: Run) -> list[Event]:
    """The rows that it changed for good, and the calls by which it may have changed something elsewhere."""
    lost = undone(run.bundle) | {write.id for write in uncommitted(run.bundle)}
    rows = [
        row
        for row in run.of_kind("db.row")
        if row.parent not in lost and (not (row.data.get("before") and row.data.get("after")) or changed_columns(row))
    ]
    return rows + [call for call in run.of_kind("http.client") if may_add_up(call)]


def may_add_up(call: Event) -> bool:
    """Tell whether a call may have had an effect that a repeat would have again."""
    status = call.number("status_code") or 0
    told_to_wait = status >= 500 and "retry-after" in call.mapping("response_headers")
    turned_down = 300 <= status < 500 or told_to_wait or "refused" in call.text("error").lower()
    return call.text("method").upper() in ("POST", "PATCH") and not turned_down


def adds_to(first: Event, second: Event) -> bool:
    """Tell whether the second of two effects is the first one once more, on top of it."""
    if first.kind != second.kind or _target(first) != _target(second):
        return False
    if first.kind == "http.client":
        key = _idempotency_key(first)
        return not key or key != _idempotency_key(second)
    if not (first.mapping("after") and second.mapping("after")):
        return False
    if first.mapping("before") and second.mapping("before"):
        again = changed_values(second)
        return first.mapping("key") == second.mapping("key") and any(
            path in again and again[path][1] not in (was, now) and not is_incidental(path, now)
            for path, (was, now) in changed_values(first).items()
        )
    return not (first.mapping("before") or second.mapping("before")) and _owners(first) == _owners(second)


def is_known_in_full(value: object, but_for_secrets: bool = False) -> bool:
    """Tell whether recorded values that are equal were equal, which a mask or a cut leaves open."""
    texts = [held for _, held in scalars(value) if isinstance(held, str)]
    return not any(_HIDDEN.search(text[-80:]) for text in texts if not (but_for_secrets and text == "<secret>"))


def _targets(run: Run) -> set[tuple[str, str]]:
    return {_target(effect) for effect in effects(run)}


def _target(effect: Event) -> tuple[str, str]:
    if effect.kind == "db.row":
        return place_of(effect), effect.text("table").lower()
    return effect.text("method"), effect.text("url")


def _owners(row: Event) -> dict[str, int]:
    """Return the numbers by which a new row refers to others, such as its user."""
    key = row.mapping("key")
    return {
        c: held for c, held in row.mapping("after").items() if c not in key and is_identifier(c) and type(held) is int
    }


def _idempotency_key(call: Event) -> str:
    return next((str(held) for name, held in call.mapping("request_headers").items() if "idempot" in name), "")
