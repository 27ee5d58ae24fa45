"""Loads the call traces of runs from their attachments."""

from collections.abc import Iterable

from crumbs_core.model.attachments import AttachmentKey, attachment_ref
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.calls import MEDIA_TYPE, CallTrace, parse_trace
from crumbs_mcp._runs.run import Run
from crumbs_mcp._source import Source


def traced_runs(bundle: Bundle) -> list[Run]:
    """Return the runs of a bundle whose events name a trace, in order."""
    return [run for event in bundle.events if "attachment" in event.record and _key(run := Run(bundle, event))]


def load_traces(source: Source, runs: Iterable[Run]) -> dict[Run, CallTrace]:
    """Return the traces of those runs that have a readable one. The store is asked once, whatever their bundles."""
    keys = {run: key for run in runs if (key := _key(run))}
    stored = source.reader.attachments(set(keys.values())) if keys else {}
    return {run: trace for run, key in keys.items() if key in stored and (trace := parse_trace(stored[key]))}


def _key(run: Run) -> AttachmentKey | None:
    ref = attachment_ref(run.operation.record)
    return AttachmentKey(run.bundle.id, ref.sha256) if ref and ref.media_type == MEDIA_TYPE else None
