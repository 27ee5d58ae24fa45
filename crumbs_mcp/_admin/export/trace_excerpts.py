"""Cuts an exported bundle's call traces down to the calls that its suspects rest on."""

from dataclasses import replace
from typing import NamedTuple

import orjson

from crumbs_core.model.attachments import AttachmentKey, AttachmentRef, attachment_key, digest_of
from crumbs_core.model.calls import MEDIA_TYPE, CallTrace, parse_trace
from crumbs_core.model.lines import parse_lines
from crumbs_core.model.trace_parts import excerpt_of, names_trace
from crumbs_ingest.pipeline.resealing import Resealed
from crumbs_mcp._debugging.execution.facts import Ranking


class Cut(NamedTuple):
    bundle: Resealed
    is_changed: bool = False
    calls_kept: int = 0
    calls_before: int = 0


def cut_traces(cid: str, bundle: Resealed, ranking: Ranking) -> Cut:
    """The bundle is returned as it is if it has no trace, or only such as are cut already."""
    records = [line.record or {} for line in parse_lines(bundle.lines)]
    keys = [attachment_key(cid, record) for record in records]
    traces = {
        at: parse_trace(bundle.attachments[key]) or CallTrace([], [], [], [])
        for at, key in enumerate(keys)
        if key and names_trace(records[at])
    }
    if all(trace.excerpt for trace in traces.values()):
        return Cut(bundle)
    starts = _calls_to_keep(ranking, {records[at]["id"]: trace for at, trace in traces.items()})
    excerpts = {at: excerpt_of(trace, starts.get(records[at]["id"], ())) for at, trace in traces.items()}
    cut = replace(bundle, lines=[], attachments={}, head="")
    for at, (record, key) in enumerate(zip(records, keys, strict=True)):
        if at in excerpts:
            content = orjson.dumps(excerpts[at])
            record["attachment"] = AttachmentRef(digest_of(content), len(content), MEDIA_TYPE)._asdict()
            cut.attachments[AttachmentKey(cid, digest_of(content))] = content
        elif key:
            cut.attachments[key] = bundle.attachments[key]
        cut.add(record)
    return Cut(cut, True, *(sum(len(trace.calls) for trace in some.values()) for some in (excerpts, traces)))


def _calls_to_keep(ranking: Ranking, traces: dict[str, CallTrace]) -> dict[str, set[int]]:
    """As `Ranking.calls`. A suspect that rests only on the lines that ran gets its last call which ran its line."""
    starts = ranking.calls
    for suspect in ranking.suspects:
        if suspect.call or any(evidence.call for evidence in suspect.evidence):
            continue
        own = [
            (any(suspect.line in function.blocks[block].lines for block in (0, *call.blocks)), operation, call.start)
            for operation, trace in traces.items()
            for call in trace.calls
            if (function := trace.functions[call.function]).function == suspect.function
            if function.file == suspect.file and function.blocks
        ]
        if own:
            _, operation, start = max(own)
            starts.setdefault(operation, set()).add(start)
    return starts
