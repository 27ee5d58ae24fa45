"""Something that was done twice: by an identical earlier request, or by a retry within this one."""

from collections.abc import Iterator

from crumbs_mcp._analysis.case import Case
from crumbs_mcp._analysis.contrast.differences import is_usual
from crumbs_mcp._analysis.contrast.peers import earlier_runs, peers
from crumbs_mcp._analysis.contrast.profile import step_key
from crumbs_mcp._analysis.evidence import Evidence
from crumbs_mcp._analysis.groups import groups
from crumbs_mcp._analysis.labels import at, label, request_line, statement
from crumbs_mcp._analysis.rows.repeats import SAFE_METHODS, effects, identity, original
from crumbs_mcp._analysis.rows.writers import other_run
from crumbs_mcp._analysis.runs import Run, runs
from crumbs_mcp._analysis.values import is_identifier, scalars
from crumbs_mcp._analysis.writes import describe_change, undone
from crumbs_mcp._bundles.event import Event
from crumbs_mcp._bundles.naming import is_write
from crumbs_mcp._text.quoting import quote

_SOON_SECONDS = 3600
_MIN_PEERS = 3


def detect(case: Case) -> Iterator[Evidence]:
    for run in runs(case):
        yield from _repeated_request(case, run)
        yield from _retries(case, run)


def _repeated_request(case: Case, run: Run) -> Iterator[Evidence]:
    first = original(case, run)
    if not first or run.operation.ts - first.operation.ts > _SOON_SECONDS or run.refused:
        return
    # Input that names no row or reference recurs by chance, so there only a repeat that follows at once counts.
    names_one = any(is_identifier(path) or path.startswith("path.") for path, _ in scalars(run.input))
    if not names_one and first not in earlier_runs(case, run)[:2]:
        return
    others = [identity(peer) for peer in peers(case, run) if identity(peer) != identity(run)]
    if len(others) < _MIN_PEERS or len(set(others)) < 0.8 * len(others):  # repeats are how this route is used
        return
    if run.operation.text("method").upper() in ("PUT", "DELETE") and not any(
        e.data.get("before") is None for e in effects(run)
    ):
        return
    several = sum(identity(other) == identity(run) for other in earlier_runs(case, run)) > 1
    details = [f"{'Of several earlier ones, the last' if several else 'The first'} was {other_run(case, run, first)}"]
    details += [
        f"{who} {_effect(event)}" for who, one in (("It", first), ("This one", run)) for event in effects(one)[:2]
    ]
    title = "Probably applied twice: an identical request, with the same input, had already had this effect"
    yield Evidence(title, 76, [*effects(run)[:4], run.operation], details, tells=[first], apart=True)


def _retries(case: Case, run: Run) -> Iterator[Evidence]:
    gone = undone(run.bundle)
    calls = [call for call in run.of_kind("http.client") if call.text("method").upper() not in ("", *SAFE_METHODS)]
    writes = [
        q for q in run.queries if is_write(q) and q.number("row_count") and q.id not in gone and q.data.get("params")
    ]
    for group in groups([*calls, *writes], _sameness):
        event = group[0]
        if len(group) < 2 or is_usual(case, run, step_key(event), lambda es: len(groups(es, _sameness)) < len(es)):
            continue
        if event.kind == "http.client":
            details = [f"Attempt {number}: {_effect(call)}" for number, call in enumerate(group[:4], 1)]
        else:
            details = [statement(event), *(_effect(row) for q in group[:3] for row in run.bundle.children(q)[:1])]
        what = f"{label(event)} ran {len(group)} times with identical values{at(event)}"
        yield Evidence(f"Possibly applied twice: {what}, as in a retry loop", 79, group, details, apart=True)


def _sameness(event: Event) -> str:
    return str([event.data.get(field) for field in ("statement", "params", "method", "url", "request_body")])


def _effect(event: Event) -> str:
    if event.kind == "db.row":
        return describe_change(event)
    return f"sent {request_line(event)}" + (f": {quote(event.text('error'))}" if event.text("error") else "")
