"""What the task queues share: the event that queues a task, the link to it, and a task's arguments."""

from __future__ import annotations

from typing import Any

from crumbs_recorder._core.frames import caller
from crumbs_recorder._core.spans import Span, current
from crumbs_recorder._shared.ids import bundle_id
from crumbs_recorder._shared.snapshot import plain_text, snapshot


def note_queued(name: Any, task_id: Any) -> str | None:
    """Record that the current work queues a task, and return that event as `<bundle>:<event>`."""
    if current() is None:
        return None
    span = Span("span", f"queue {snapshot(name)}", {"task_id": snapshot(task_id), "caller": caller()})
    span.finish()
    return f"{bundle_id(span.cid)}:{span.id}"


def links_to(link: Any) -> list[dict[str, str]] | None:
    """The `links` of a task's run, from what `note_queued` returned."""
    cid, _, event = plain_text(link, 200).partition(":") if type(link) is str else ("", "", "")
    return [{"cid": cid, "id": event}] if cid and event else None


def by_name(function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """A copy of arguments under their parameters' names, by which redaction knows a password."""
    import inspect  # the queue's library has loaded it

    try:
        return snapshot(dict(inspect.signature(function).bind_partial(*args, **kwargs).arguments))
    except (TypeError, ValueError):
        return snapshot({"args": f"<{len(args)} arguments that do not fit the task>", **kwargs})
