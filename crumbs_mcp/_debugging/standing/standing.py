"""Works out the standing of failures from the index, so that a list reads none of their bundles."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Literal

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.excerpts import HISTORY_KEY
from crumbs_core.model.keys import deploy_key, failed_key, passed_key
from crumbs_core.model.origin import NO_ENVIRONMENT
from crumbs_core.model.overview import Overview
from crumbs_core.model.people import SESSION
from crumbs_core.model.repeats import versions_differ
from crumbs_core.model.times import format_time
from crumbs_core.storage.interface import KeyQuery, Reference, Repeats
from crumbs_mcp._findings.case import Case
from crumbs_mcp._source import Source

MAX_PASSES = 50
_SHORT_COMMIT = 7

State = Literal["open", "changed", "fixed", "passed", "flaky", "back"]


@dataclass(frozen=True)
class History:
    """How often a failure happened, without its reruns. `people` is 0 where no run tells whom it was for."""

    count: int
    people: int
    first_seen: str
    first_commit: str | None
    first_release: str | None


@dataclass(frozen=True)
class Standing(History):
    """`state` is one of these.

    - `open`: the same input has not passed since, and no other code has run.
    - `changed`: it has not passed since, but the service runs other code now.
    - `fixed`: it has passed on other code.
    - `passed`: it has passed, and whether a change did that is not known.
    - `flaky`: it has passed, but on the same code.
    - `back`: it has passed, and then failed again.
    """

    state: State
    passed_in: str | None = None
    """The environment of the last pass, if that was a rerun outside the failure's."""


@dataclass(frozen=True)
class FollowUp:
    """A failure's standing, and the later runs that it rests on."""

    standing: Standing
    passed_since: list[str]
    last_pass: Reference | None
    last_failure: Reference | None
    """The newest later run or rerun in which the same input failed."""


def follow_up(case: Case) -> FollowUp | None:
    """Follow up a case's bundle, and note its standing in the source so that an export can carry it."""
    bundle = case.bundle
    found = follow_ups(case.source, {bundle.id: bundle.overview}).get(bundle.id)
    if found and found.standing.count > 1:
        case.source.histories[bundle.id] = found.standing
    return found


def follow_ups(source: Source, overviews: Mapping[str, Overview]) -> dict[str, FollowUp]:
    """Follow up those bundles that are failed requests, tests, tasks or commands."""
    failed = {id: one for id, one in overviews.items() if one.signature and one.input and not one.agent}
    repeats = source.reader.repeats({one.signature or "" for one in failed.values()})
    source.prefetch(query for overview in failed.values() for query in _queries(overview))
    later = {id: source.lookup(_queries(overview)) for id, overview in failed.items()}
    others = source.overviews({one.bundle for passes, _, deploys in later.values() for one in (*passes, *deploys)})
    found = {}
    for id, overview in failed.items():
        passes, failures, deploys = ([one for one in references if one.bundle != id] for references in later[id])
        passes = [one for one in passes if one.bundle in others and not _for_another(overview, others[one.bundle])]
        found[id] = _follow_up(
            overview, _history(source, id, overview, repeats), passes, failures, deploys, others=others
        )
    return found


def run_after_fix(source: Source, bundle: Bundle) -> Bundle | None:
    """Return the newest later run that passed with the same input, on changed code if the run did not fail.

    A rerun that its server did not record has no steps, and is passed over.
    """
    overview, head = bundle.overview, bundle.head
    if not head or not overview.input or overview.agent:
        return None
    passes = [one for one in source.lookup(_queries(overview)[:1])[0] if one.bundle != bundle.id]
    others = source.overviews([one.bundle for one in passes])
    alike = [id for id in dict.fromkeys(one.bundle for one in passes) if id in others and others[id].input]
    alike = [id for id in alike if not _for_another(overview, others[id])]
    changed = [id for id in alike if compare_code(overview, others[id])]
    unknown = [id for id in alike if head.failed and compare_code(overview, others[id]) is None]
    return next(filter(None, map(source.other, changed or unknown)), None)


def compare_code(run: Overview, other: Overview) -> bool | None:
    """Whether two runs ran different code, or None if that is not known."""
    # A service is named after its folder, and a rerun may take place in another clone.
    return versions_differ(run.version, other.version) if run.service == other.service or other.rerun_of else None


def _queries(overview: Overview) -> list[KeyQuery]:
    return [
        KeyQuery(passed_key(overview.input), after=overview.started, limit=MAX_PASSES),
        KeyQuery(failed_key(overview.input), after=overview.started, limit=1),
        KeyQuery(deploy_key(overview.service, overview.head_environment), after=overview.started, limit=1),
    ]


def _for_another(failure: Overview, later: Overview) -> bool:
    """Credentials are masked, so two people's requests for their own page look alike. A test makes its people up."""
    if not later.rerun_of and not later.shares_environment(failure):
        return True
    if later.rerun_of or " -> " not in failure.name:
        return False
    return failure.person_rank == later.person_rank < SESSION and failure.person != later.person


def _follow_up(
    overview: Overview,
    history: History,
    passes: list[Reference],
    failures: list[Reference],
    deploys: list[Reference],
    *,
    others: Mapping[str, Overview],
) -> FollowUp:
    last_pass, last_failure = next(iter(passes), None), next(iter(failures), None)
    state: State
    if not last_pass:
        changed = any(compare_code(overview, others[one.bundle]) for one in deploys if one.bundle in others)
        state = "changed" if changed else "open"
    elif last_failure and last_failure.ts > last_pass.ts:
        state = "back"
    else:
        changes = [compare_code(overview, others[one.bundle]) for one in passes]
        # What has passed without a change would pass after one too, so that proves no fix.
        state = "flaky" if changes[0] is False else "fixed" if changes[0] and False not in changes else "passed"
    passed_since = list(dict.fromkeys(one.bundle for one in passes))
    last = others[last_pass.bundle] if last_pass else overview
    passed_in = (
        last.environment or NO_ENVIRONMENT if last.rerun_of and last.environment != overview.environment else None
    )
    return FollowUp(
        Standing(**asdict(history), state=state, passed_in=passed_in), passed_since, last_pass, last_failure
    )


def _history(source: Source, id: str, overview: Overview, repeats: Mapping[str, Repeats]) -> History:
    count, people, first = repeats.get(overview.signature or "") or (1, int(bool(overview.person)), overview)
    commit, _, release = first.version or ("", "", "")
    own = History(count, people, format_time(first.started), commit[:_SHORT_COMMIT] or None, release or None)
    received = _received(source, id)
    return received if received and received.count > own.count else own


def _received(source: Source, id: str) -> History | None:
    """Return the history that came with a bundle in an export. It is as untrusted as the bundle."""
    try:
        given = source.received_commits(id)[HISTORY_KEY]
        from pydantic import TypeAdapter

        found = TypeAdapter(History).validate_python(given)
    except (ValueError, LookupError, TypeError):
        return None
    return found if 0 <= found.people <= found.count < 2**53 else None
