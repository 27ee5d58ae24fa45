"""The differences from passing runs that are worth a finding. The rest are listed below the findings."""

from collections.abc import Iterator

from crumbs_mcp._debugging.baseline.differences import Difference, differences
from crumbs_mcp._debugging.baseline.peers import ENOUGH_PEERS
from crumbs_mcp._debugging.rows.changes import Change
from crumbs_mcp._debugging.rows.history import writer_of
from crumbs_mcp._debugging.rows.writers import writer_lines
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import last_key, loosely, parts, scalars

_PER_RUN = 3
_TELLING = 7
_MALFORMED = ("type", "format", "far", "large")


def detect(case: Case) -> Iterator[Evidence]:
    for run in case.runs:
        found = [(difference, writer_of(case, run, difference)) for difference in differences(case, run)[:10]]
        chosen = [(d, writer) for d, writer in found if (_explains(d) if run.failed else _is_wrong(run, d, writer))]
        for difference, writer in chosen[:_PER_RUN]:
            details = writer_lines(case, run, writer) if writer else []
            score = min(86, 68 + 1.5 * difference.weight)
            tells = [difference, *([writer] if writer else [])]
            yield Evidence(difference.text, score, [difference.event], details, tells=tells, apart=True)


def _explains(difference: Difference) -> bool:
    switched = difference.kind == "constant" and difference.unanimous and difference.origin not in ("input", "read")
    return (difference.weight >= _TELLING or (switched and difference.agreeing >= ENOUGH_PEERS)) and not (
        difference.origin == "step" and difference.event.failed
    )


def _is_wrong(run: Run, difference: Difference, writer: Change | None) -> bool:
    """A run that did not fail is most often healthy, and healthy runs differ too. So this takes much more."""
    kind, origin = difference.kind, difference.origin
    if origin == "setting":
        return difference.unanimous
    if not difference.unanimous or difference.agreeing < ENOUGH_PEERS:
        return False
    if origin == "received":
        return kind in ("missing", "type", "format", "null", "far") and run.passed
    if origin == "row":
        return writer is not None and _is_setting(run, difference)
    if not run.passed:
        return False
    if origin == "read":
        return kind in _MALFORMED or (kind in ("null", "missing") and bool(writer and writer.before))
    if origin == "wrote":
        return (
            kind in ("null", "missing")
            and bool(difference.event.data.get("before"))
            and not _asked_for(run, difference)
        )
    return origin in ("input", "step") and kind in _MALFORMED and not _is_path(difference)


def _is_setting(run: Run, difference: Difference) -> bool:
    """Every run reads this same row, whatever it is asked."""
    return run.given.isdisjoint(loosely(held) for _, held in scalars(difference.event.data.get("params")))


def _asked_for(run: Run, difference: Difference) -> bool:
    key = last_key(difference.field.path) if difference.field else ""
    return any(last_key(path) == key and held is None for path, held in parts(run.input))


def _is_path(difference: Difference) -> bool:
    return bool(difference.field and difference.field.path.startswith("path."))
