"""The rerun of a request: sends it, waits for the server's own record of it, and judges the reply."""

import time
from collections.abc import Iterator
from contextlib import closing

from crumbs_core.checkout import Checkout, look_now
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.draft import Draft
from crumbs_core.model.event import text_of
from crumbs_core.model.kinds import Http, HttpServer, Work
from crumbs_core.model.naming import step_name
from crumbs_core.model.people import SESSION
from crumbs_core.model.repeats import leads_to_login
from crumbs_core.storage.interface import Store
from crumbs_core.storage.opening import is_remote
from crumbs_ingest.pipeline.pipeline import Pipeline
from crumbs_mcp._admin.rerun.address import Address, split_origin
from crumbs_mcp._admin.rerun.request import Request
from crumbs_mcp._admin.rerun.result import Rerun, conclude, store_for_reruns
from crumbs_mcp._admin.rerun.sending import send
from crumbs_mcp._admin.rerun.verdict import Verdict, judge, ran_same_code
from crumbs_mcp._debugging.baseline.selection import baseline_runs
from crumbs_mcp._debugging.standing.outcomes import outcome_of
from crumbs_mcp._findings.case import Case
from crumbs_mcp._runs.run import Run
from crumbs_mcp._source import Source

_RECORD_SECONDS, _POLL_SECONDS = 5, 0.1
"""How long a recorder's helper is given to store the request. One that has only just started takes a while."""


def rerun_request(
    source: Source, old: Run, request: Request, address: Address, *, secrets: list[str], seconds: float
) -> Rerun:
    """`secrets` are the values that the user gave. A reply may echo them, and they are masked there."""
    checkout = look_now()
    pipeline = Pipeline(store_for_reruns(source.store))  # before sending, since it may refuse
    reply = send(request, address, seconds)
    new = _served(pipeline.store, reply)
    if not new or (reply["status"] == "error" and not new.failed):
        reply["secrets"], reply["unstored"] = secrets, {"request_headers": request.headers}
        new = _as_client_saw_it(pipeline, old, reply)
    here = _code_here(checkout()) if address.is_loopback else None
    # A server reads some files, such as templates, again without a restart.
    edited = bool(here) and _code_of(new) not in (None, here)
    own = pipeline.store is source.store
    verdict = judge(
        old,
        new,
        same_code=ran_same_code(old, new) and not edited,
        usual_redirect=_is_usual_redirect(source, old, new),
        same_key=own and not is_remote(source.store) and source.masked_here(old.bundle.id),
    )
    hints = [*_hints_on_code(old, new, verdict, here), *_hints_on_input(old, new, verdict, given=bool(secrets))]
    return conclude(pipeline, old, new, verdict, hints, own=own, edited=edited)


def _served(store: Store, reply: Draft) -> Run | None:
    deadline = time.monotonic() + _RECORD_SECONDS
    while time.monotonic() < deadline:
        if bundle := _load(store, reply["cid"]):
            for request in bundle.of(HttpServer)[:1]:
                if not request.open:
                    return Run(bundle, request)
        time.sleep(_POLL_SECONDS)
    return None


def _as_client_saw_it(pipeline: Pipeline, old: Run, reply: Draft) -> Run:
    """Store the reply with the recorded URL, so that no value of the user's is stored."""
    url = split_origin(Http.url.of(old.operation))[1]
    reply["name"], reply["service"] = step_name(old.operation), old.operation.service
    reply["data"]["url"] = url
    pipeline.write([reply])
    bundle = _load(pipeline.store, reply["cid"])
    assert bundle
    return Run(bundle, bundle.by_id[reply["id"]])


def _load(store: Store, id: str) -> Bundle | None:
    with closing(store.reader()) as reader:
        bundle = reader.load([id]).get(id)
    return bundle if isinstance(bundle, Bundle) else None


def _is_usual_redirect(source: Source, old: Run, new: Run) -> bool:
    """Whether it is the route's job to redirect: most of its passing runs did, or the function that raised does now."""
    code = Http.status_code.of(new.operation)
    if not old.failed or new.failed or not outcome_of(new).location:
        return False
    failure, ran = outcome_of(old), Work.code.of(new.operation)
    reached = any(text_of(one).rpartition(".")[2] == failure.function for one in ran.get(failure.file) or ())
    if reached and _credentials(old) == _credentials(new):  # else it may have turned the caller away
        return True
    replies = [run.operation for run in baseline_runs(Case(source, old.bundle), old)]
    alike = [one for one in replies if isinstance(one, Http) and one.status_code == code and not leads_to_login(one)]
    return 2 * len(alike) > len(replies)


def _credentials(run: Run) -> tuple[bool, str]:
    """Whether a request had credentials, and whom they turned out to be for."""
    headers, seen = Http.request_headers.of(run.operation), run.bundle.overview
    return "cookie" in headers or "authorization" in headers, seen.person if seen.person_rank < SESSION else ""


def _code_here(checkout: Checkout) -> tuple[str, str] | None:
    return (checkout.commit, checkout.dirty or "") if checkout.commit else None


def _code_of(run: Run) -> tuple[str, str] | None:
    return (commit, Work.dirty.of(run.operation)) if (commit := Work.commit.of(run.operation)) else None


def _hints_on_code(old: Run, new: Run, verdict: Verdict, here: tuple[str, str] | None) -> Iterator[str]:
    """`here` is the code on this machine, if the server is here too."""
    then, served = _code_of(old), _code_of(new)
    if not isinstance(new.operation, HttpServer):
        yield "The server did not record this rerun here, so only its reply is judged."
        if verdict.word == "fixed" and here and here == then:
            yield "This checkout has not changed since the failure. If the server runs it, the failure may be flaky."
        elif verdict.word == "same" and here and here != then:
            yield "If the server was started before the last edit, restart it and rerun."
    elif here and served and served != here:
        if verdict.word == "fixed" and served == then:
            yield "The server has not been restarted since. Unless it reloads what you edited, the failure is flaky."
        elif verdict.word != "fixed":
            yield "The server was started on other code than this checkout has now. Restart it and rerun."
    elif verdict.word == "same" and served and served == then:
        yield "The code has not changed since."


def _hints_on_input(old: Run, new: Run, verdict: Verdict, *, given: bool) -> Iterator[str]:
    """`given` says that the user gave values for masks."""
    before, after = _credentials(old)[1], _credentials(new)[1]
    if given and isinstance(new.operation, HttpServer) and old.input != new.input:
        yield "The values that were sent are not the recorded ones, unless another store masked those."
    elif given and before and after and before != after:
        yield "It seems to have run for another person than the recorded request, and so on other data."
    if verdict.before != verdict.after and (
        outcome_of(new).to_login or Http.status_code.of(new.operation) in (401, 403)
    ):
        yield "It may lack credentials that are valid here: --set header.cookie=VALUE or header.authorization=VALUE."
