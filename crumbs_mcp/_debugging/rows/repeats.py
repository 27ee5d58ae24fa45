"""Recognises a request that was sent again, and an effect that a repeat applies a second time."""

import re

from crumbs_core.model.keys import place_of
from crumbs_core.model.kinds import DbRow, Http, HttpClient
from crumbs_core.model.repeats import version_of
from crumbs_mcp._debugging.baseline.selection import earlier_runs
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.run import Run
from crumbs_mcp._runs.values import SECRET, is_identifier, is_volatile, scalars
from crumbs_mcp._runs.writes import changed_columns, changed_values, rolled_back_ids, uncommitted

Effect = DbRow | HttpClient

_PLACEHOLDER = re.compile(r"<(?:[A-Za-z_]\w*|cut: .*|\d+ bytes)>$")
_IDENTIFYING_HEADERS = ("idempot", "user", "tenant")
_TOOLS_OF_DEVELOPERS = ("curl/", "httpie/", "xh/", "wget/", "postman", "insomnia/", "bruno")


def earlier_duplicate(case: Case, run: Run) -> Run | None:
    """Return the last run before this one that had the same request and an effect on the same target."""
    if not effects(run) or not run.input:
        return None
    fingerprint, targets = request_fingerprint(run), _targets(run)
    duplicates = (other for other in earlier_runs(case, run) if request_fingerprint(other) == fingerprint)
    return next((other for other in duplicates if _targets(other) & targets), None)


def is_deliberate_repeat(run: Run, first: Run) -> bool:
    """Whether a developer seems to have sent a request again: as a rerun, to try other code, or with a tool."""
    own, earlier = (str(Http.request_headers.of(one.operation).get("user-agent")).lower() for one in (run, first))
    by_hand = own.startswith(_TOOLS_OF_DEVELOPERS) and (first.failed or own != earlier)
    versions = [version_of(one.operation) for one in (run, first)]
    return by_hand or bool(run.bundle.overview.rerun_of) or (all(versions) and versions[0] != versions[1])


def request_fingerprint(run: Run) -> str:
    """Return a text that is equal for two requests that ask the same, for the same caller as far as that shows."""
    headers = Http.request_headers.of(run.operation)
    caller = {name: value for name, value in headers.items() if any(part in name for part in _IDENTIFYING_HEADERS)}
    return str([run.input, caller, run.operation.session])


def effects(run: Run) -> list[Effect]:
    """Return the rows that a run changed for good, and the calls by which it may have changed something elsewhere."""
    lost = rolled_back_ids(run.bundle) | {write.id for write in uncommitted(run.bundle)}
    rows = [row for row in run.of(DbRow) if row.parent not in lost and not _is_unchanged(row)]
    return [*rows, *filter(may_have_effect, run.of(HttpClient))]


def may_have_effect(call: HttpClient) -> bool:
    """Whether a call may have had an effect that a repeat would have again."""
    status = call.status_code or 0
    told_to_wait = status >= 500 and "retry-after" in call.response_headers
    turned_down = 300 <= status < 500 or told_to_wait or "refused" in call.error.lower()
    return call.method.upper() in ("POST", "PATCH") and not turned_down


def applies_again(first: Effect, second: Effect) -> bool:
    """Whether the second effect is the first one once more, on top of it."""
    if _target(first) != _target(second):
        return False
    if isinstance(first, HttpClient) and isinstance(second, HttpClient):
        key = _idempotency_key(first)
        return not key or key != _idempotency_key(second)
    if not (isinstance(first, DbRow) and isinstance(second, DbRow) and first.after and second.after):
        return False
    if first.before and second.before:
        return first.key == second.key and _moves_further(first, second)
    return not first.before and not second.before and _foreign_keys(first) == _foreign_keys(second)


def is_known_in_full(value: object, *, ignore_secrets: bool = False) -> bool:
    """Whether no part of a value is masked or cut. Only then does it follow from equal records that two were equal."""
    texts = [text for _, text in scalars(value) if isinstance(text, str)]
    return not any(_PLACEHOLDER.search(text[-80:]) for text in texts if not (ignore_secrets and text == SECRET))


def _is_unchanged(row: DbRow) -> bool:
    return bool(row.before and row.after) and not changed_columns(row)


def _moves_further(first: DbRow, second: DbRow) -> bool:
    """Whether the second update took a value that the first had changed to a third value, as a counter does."""
    again = changed_values(second)
    return any(
        path in again and again[path][1] not in (old, new) and not is_volatile(path, new)
        for path, (old, new) in changed_values(first).items()
    )


def _targets(run: Run) -> set[tuple[str, str]]:
    return {_target(effect) for effect in effects(run)}


def _target(effect: Effect) -> tuple[str, str]:
    if isinstance(effect, DbRow):
        return place_of(effect), effect.table.lower()
    return effect.method, effect.url


def _foreign_keys(row: DbRow) -> dict[str, int]:
    """Return the numbers by which a new row refers to others, such as its user."""
    return {
        column: value
        for column, value in row.after.items()
        if column not in row.key and is_identifier(column) and type(value) is int
    }


def _idempotency_key(call: HttpClient) -> str:
    return next((str(value) for name, value in call.request_headers.items() if "idempot" in name), "")
