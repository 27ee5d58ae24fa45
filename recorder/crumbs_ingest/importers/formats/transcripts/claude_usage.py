"""Counts the tokens of a Claude Code reply, which may have taken several passes of several models."""

from collections import defaultdict

from crumbs_core.model.event import mapping_of, mappings_of, text_of
from crumbs_ingest.importers.formats.transcripts.builder import RunBuilder
from crumbs_ingest.importers.formats.transcripts.values import Record, integer_of


def count_tokens(run: RunBuilder, message: Record) -> None:
    """Count the current reply's tokens.

    The totals in `usage` cover only the passes that gave the answer. An advisor, a compaction and an attempt that was
    handed to a fallback model are in `usage.iterations` alone, and each becomes a call of its own model.
    """
    if not (usage := mapping_of(message.get("usage"))):
        return
    run.set_tokens(*_counts([usage]))
    if not (iterations := mappings_of(usage.get("iterations"))):
        return
    passes: dict[tuple[str, str], list[Record]] = defaultdict(list)
    answering = "fallback_message" if any(each.get("type") == "fallback_message" for each in iterations) else "message"
    for each in iterations:
        passes[text_of(each.get("type")) or "message", text_of(each.get("model") or message.get("model"))].append(each)
    last = next((key for key in reversed(passes) if key[0] == answering), None)
    for (kind, model), group in passes.items():
        if (kind, model) == last:
            run.set_tokens(*_counts(group))
        else:
            purpose = "declined" if kind in ("message", "fallback_message") else kind.removesuffix("_message")
            run.set_side_call_tokens(purpose, model, _counts(group))


def _counts(usages: list[Record]) -> list[int]:
    fresh = output = cached = written = 0
    for usage in usages:
        fresh += integer_of(usage.get("input_tokens")) or 0
        output += integer_of(usage.get("output_tokens")) or 0
        cached += integer_of(usage.get("cache_read_input_tokens")) or 0
        written += integer_of(usage.get("cache_creation_input_tokens")) or 0
    return [fresh + cached + written, output, cached, written]
