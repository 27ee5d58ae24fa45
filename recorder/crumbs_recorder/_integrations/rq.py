"""A bundle for each run of an RQ job, linked to the event that queued it.

The link travels as one more field of the job's hash, which RQ ignores. The job's `meta` is the application's own.
"""

from __future__ import annotations

from typing import Any

from crumbs_recorder._core.spans import Span
from crumbs_recorder._execution import runs
from crumbs_recorder._execution.exceptions import record_exception
from crumbs_recorder._integrations._tasks import by_name, links_to, note_queued
from crumbs_recorder._patching.guard import guarded
from crumbs_recorder._patching.hooks import patch
from crumbs_recorder._shared import real
from crumbs_recorder._shared.ids import new_bundle_id, new_event_id
from crumbs_recorder._shared.snapshot import snapshot
from crumbs_recorder._transport.relay import Relay

_FIELD, _LINK = "crumbs_link", "_crumbs_link"

_running: dict[int, Span] = {}
"""By the identity of the job."""
_forked: dict[str, tuple[str, str, float]] = {}
"""The bundle, the id and the start of the latest work horse's run. If that is killed, its worker ends the run."""


def install(rq: Any) -> None:
    job_class = real.modules["rq.job"].Job
    for method in ("enqueue_job", "schedule_job", "setup_dependencies", "_enqueue_job"):
        if hasattr(rq.Queue, method):
            patch(rq.Queue, method)(_enqueue)
    patch(job_class, "to_dict")(_to_dict)
    patch(job_class, "restore")(_restore)
    patch(job_class, "perform")(_perform)
    _patch_function(job_class)
    patch(rq.Worker, "fork_work_horse")(_fork)
    patch(rq.Worker, "handle_work_horse_killed")(_killed)


def _name(job: Any) -> str:
    """The public attribute would unpickle the job, if RQ has not done so yet."""
    name = vars(job).get("_func_name")
    if type(name) is not str:
        described, is_call, _ = str(snapshot(job.description)).partition("(")
        name = described if is_call and described.replace(".", "_").isidentifier() else "job"
    return str(snapshot(name))


def _enqueue(original: Any, queue: Any, /, job: Any, *args: Any, **kwargs: Any) -> Any:
    with guarded:
        if not vars(job).get(_LINK) and (link := note_queued(_name(job), job.id)):
            vars(job)[_LINK] = link
    return original(queue, job, *args, **kwargs)


def _to_dict(original: Any, job: Any, /, *args: Any, **kwargs: Any) -> Any:
    fields = original(job, *args, **kwargs)
    with guarded:
        if link := vars(job).get(_LINK):
            fields[_FIELD] = link
    return fields


def _restore(original: Any, job: Any, /, raw_data: Any, *args: Any, **kwargs: Any) -> Any:
    with guarded:
        if link := raw_data.get(_FIELD.encode()) or raw_data.get(_FIELD):
            vars(job)[_LINK] = link.decode("ascii", "replace") if type(link) is bytes else link
    return original(job, raw_data, *args, **kwargs)


@guarded
def _begin(job: Any, **fields: Any) -> Span:
    cid, event_id, _ = _forked.pop(job.id, None) or (new_bundle_id(), new_event_id(), 0)
    data = {"task": _name(job), "task_id": snapshot(job.id), "queue": snapshot(job.origin)}
    if retries := getattr(job, "number_of_retries", None):
        data["retries"] = snapshot(retries)
    return Span("span", _name(job), data, cid, id=event_id, links=links_to(vars(job).get(_LINK)), **fields)


def _perform(original: Any, job: Any, /, *args: Any, **kwargs: Any) -> Any:
    span = _begin(job)
    if span is None:
        return original(job, *args, **kwargs)
    _running[id(job)], token, status = span, span.enter(), "error"
    runs.trace(span)
    try:
        result = original(job, *args, **kwargs)
        status = "ok"
        return result
    except BaseException as error:
        will_retry = bool(getattr(job, "retries_left", None))
        record_exception(error, handled=will_retry)
        if will_retry:
            status = "unknown"
            span.data["outcome"] = "retry"
        raise
    finally:
        _running.pop(id(job), None)
        span.leave(token)
        guarded(span.finish)(status)


def _patch_function(job_class: Any) -> None:
    """The names of a job's arguments are known once RQ has imported its function."""
    original = job_class.func.fget

    def func(job: Any) -> Any:
        function = original(job)
        with guarded:
            if (span := _running.get(id(job))) and "arguments" not in span.data:
                span.event["name"] = span.data["task"] = _name(job)
                span.data["arguments"] = by_name(function, job.args, job.kwargs)
        return function

    job_class.func = job_class.func.getter(func)


def _fork(original: Any, worker: Any, /, job: Any, *args: Any, **kwargs: Any) -> Any:
    with guarded:
        _forked.clear()
        _forked[job.id] = (new_bundle_id(), new_event_id(), real.now())
    relay = guarded(Relay)()
    try:
        return original(worker, job, *args, **kwargs)  # the work horse does not return from this
    finally:
        if relay:
            guarded(relay.start)()


def _killed(original: Any, worker: Any, /, job: Any, retpid: Any, ret_val: Any, *args: Any, **kwargs: Any) -> Any:
    with guarded:
        began = _forked[job.id][2] if job.id in _forked else real.now()
        if span := _begin(job, ts=began, duration_ms=(real.now() - began) * 1000):
            code = real.posix.waitstatus_to_exitcode(ret_val) if ret_val else 0
            how = f"was killed by signal {-code}" if code < 0 else f"exited with {code}" if code else "was killed"
            span.data["error"] = f"the work horse {how} before the job had ended"
            span.finish("error")
    return original(worker, job, retpid, ret_val, *args, **kwargs)
