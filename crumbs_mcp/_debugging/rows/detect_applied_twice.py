"""Something that was done twice: by an identical earlier request, or by a retry within this one."""

from collections.abc import Iterator

from crumbs_core.model.event import Event
from crumbs_core.model.naming import is_write
from crumbs_mcp._debugging.baseline.differences import is_usual
from crumbs_mcp._debugging.baseline.peers import earlier_runs, peers
from crumbs_mcp._debugging.baseline.profile import step_key
from crumbs_mcp._debugging.rows.changes import Change, changes_to
from crumbs_mcp._debugging.rows.lookups import Lookup
from crumbs_mcp._debugging.rows.repeats import adds_to, effects, identity, is_known_in_full, may_add_up, original
from crumbs_mcp._debugging.rows.statements import parsed
from crumbs_mcp._debugging.rows.writers import other_run
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._findings.groups import groups
from crumbs_mcp._render.labels import at, describe_change, label, request_line, statement
from crumbs_mcp._render.quoting import quote
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import changes_between, is_identifier, is_incidental, scalars
from crumbs_mcp._runs.writes import is_whole, undone

_SOON_SECONDS = 3600
_MIN_PEERS = 3
_COMPARED = 20
_CREATED = 201


def detect(case: Case) -> Iterator[Evidence]:
    for run in case.runs:
        yield from _repeated_request(case, run)
        yield from _retries(case, run)


def _repeated_request(case: Case, run: Run) -> Iterator[Evidence]:
    first = original(case, run)
    if not first or run.operation.ts - first.operation.ts > _SOON_SECONDS or run.refused:
        return
    if run.operation.text("method").upper() in ("GET", "HEAD", "OPTIONS"):
        return
    # Input that names no row or reference recurs by chance, so there only a repeat that follows at once counts.
    names_one = any(is_identifier(path) or path.startswith("path.") for path, _ in scalars(run.input))
    if not is_known_in_full(run.input, but_for_secrets=names_one):
        return
    if not names_one and first not in earlier_runs(case, run)[:2]:
        return
    others = [identity(peer) for peer in peers(case, run) if identity(peer) != identity(run)]
    if len(others) < _MIN_PEERS or len(set(others)) < 0.8 * len(others):  # repeats are how this route is used
        return
    pairs = [(old, new) for old in effects(first)[:_COMPARED] for new in effects(run)[:_COMPARED] if adds_to(old, new)]
    if run.operation.text("method").upper() in ("PUT", "DELETE"):
        pairs = [(old, new) for old, new in pairs if not new.data.get("before")]
    pairs = [(old, new) for old, new in pairs if not _was_removed(case, run, first, old)]
    if not pairs:
        return
    several = sum(identity(other) == identity(run) for other in earlier_runs(case, run)) > 1
    details = [f"{'Of several earlier ones, the last' if several else 'The first'} was {other_run(case, run, first)}"]
    earlier, mine = (list(dict.fromkeys(events)) for events in zip(*pairs, strict=True))
    details += [
        f"{who} {_effect(event)}" for who, events in (("It", earlier), ("This one", mine)) for event in events[:2]
    ]
    title = "Probably applied twice: an identical request, with the same input, had already had this effect"
    yield Evidence(title, 76, [*mine[:4], run.operation], details, tells=[first], apart=True)


def _was_removed(case: Case, run: Run, first: Run, effect: Event) -> bool:
    """Tell whether the row that the first request made or changed has been deleted since."""
    key = effect.mapping("key")
    if effect.kind != "db.row" or not key:
        return False
    made = Change(first.bundle, effect)
    lookup = Lookup(made.row[0], {column.lower(): [held] for column, held in key.items()}, made.query)
    own = [Change(run.bundle, row) for row in run.of_kind("db.row")]
    return any(
        change.row == made.row and change.lasting and not change.after and change.event.ts > effect.ts
        for change in [*changes_to(case, run, lookup), *own]
    )


def _retries(case: Case, run: Run) -> Iterator[Evidence]:
    if run.operation.kind == "test" and run.passed:  # it repeats itself on purpose
        return
    gone = undone(run.bundle)
    writes = [q for q in run.queries if is_write(q) and q.number("row_count") and q.id not in gone]
    calls = [call for call in run.of_kind("http.client") if may_add_up(call)]
    candidates = [*calls, *(write for write in writes if write.data.get("params"))]
    removed = {str(row.data.get("before")) for row in run.of_kind("db.row") if not row.data.get("after")}
    exact = is_whole(run.bundle) and not any(query.number("folded") for query in run.queries)
    for group in groups(candidates, _sameness):
        event = group[0]
        if len(group) < 2 or not _adds_up(run, event, group[1], removed):
            continue
        if is_usual(case, run, step_key(event), lambda es: len(groups(es, _sameness)) < len(es)):
            continue
        if event.kind == "http.client":
            details = [f"Attempt {number}: {_effect(call)}" for number, call in enumerate(group[:4], 1)]
        else:
            details = [statement(event), *(_effect(row) for q in group[:3] for row in run.bundle.children(q)[:1])]
        count = len(group) if exact else f"at least {len(group)}"
        what = f"{label(event)} ran {count} times with identical values{at(event)}"
        yield Evidence(f"Possibly applied twice: {what}, as in a retry loop", 79, group, details, apart=True)


def _adds_up(run: Run, first: Event, second: Event, removed: set[str]) -> bool:
    """Tell whether the second of two calls or writes that look alike did the first one's work again."""
    # A secret in a call is most often the caller's own key. One in a write is the data.
    if not is_known_in_full(first.data.get("request_body", first.data.get("params")), first.kind == "http.client"):
        return False
    if first.kind == "http.client":
        # To ask again after a good answer is most often to poll. A body that was not recorded may differ.
        answered = all(200 <= (call.number("status_code") or 0) < 300 for call in (first, second))
        unseen = "request_body" not in first.data and first.number("request_size") != 0
        polls = answered and (unseen or not _made_something(first, second))
        return adds_to(first, second) and not polls
    old, new = (run.bundle.children(write)[:_COMPARED] for write in (first, second))
    if not (old and new):
        shape = parsed(first)
        adds = bool(shape.adjusted) or (first.text("operation") == "INSERT" and not shape.assigned)
        return adds and first.number("row_count") == 1
    return any(
        adds_to(a, b) and str(a.mapping("after")) not in removed and _same_values(a, b) for a in old for b in new
    )


def _same_values(first: Event, second: Event) -> bool:
    """Tell whether two new rows differ only in ids and times. An INSERT that takes them from a query may not."""
    if first.data.get("before"):
        return True
    old, new, key = first.mapping("after"), second.mapping("after"), first.mapping("key")
    return all(held == new.get(c) or c in key or is_incidental(c, held) for c, held in old.items())


def _made_something(first: Event, second: Event) -> bool:
    """Tell whether two answers differ in an id and nothing else, as when each call made a thing of its own."""
    changes = list(changes_between(first.data.get("response_body"), second.data.get("response_body")))
    created = first.number("status_code") == second.number("status_code") == _CREATED
    return created or (
        any(is_identifier(path) for path, _, _ in changes) and all(is_incidental(path, was) for path, was, _ in changes)
    )


def _sameness(event: Event) -> str:
    fields = ("database", "schema", "statement", "params", "method", "url", "request_body")
    return str([event.service, *(event.data.get(field) for field in fields)])


def _effect(event: Event) -> str:
    if event.kind == "db.row":
        return describe_change(event)
    return f"sent {request_line(event)}" + (f": {quote(event.text('error'))}" if event.text("error") else "")
