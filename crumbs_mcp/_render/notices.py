"""What a reader must know before trusting a bundle: that it is unfinished, has gaps, or is damaged."""

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.huge_bundles import Abridgement
from crumbs_core.model.kinds import Gap, Span
from crumbs_mcp._findings.case import Case
from crumbs_mcp._render import phrases
from crumbs_mcp._render.labels import label
from crumbs_mcp._render.quoting import quote

_LINES_LISTED = 3


def notices(case: Case) -> list[str]:
    """Call it after the analysis, which decides whether the state of the index matters."""
    bundle = case.bundle
    found = damage_notices(bundle)
    if bundle.overview.unfinished and not bundle.received_in_part:
        unfinished = [event for event in bundle.events if event.open]
        if unfinished:
            last = unfinished[-1]
            why = "It is still running, or its process died."
            if isinstance(last, Span) and last.transcript:
                why = "Its transcript stopped in the middle of a turn when it was last imported."
            found.append(f"Incomplete: {label(last)} began and has not finished {phrases.cite([last.seq])}. {why}")
    if gaps := bundle.of(Gap):
        lost = sum(gap.lost or 0 for gap in gaps)
        what = phrases.count(lost, "event was", "events were") if lost else "something was"
        reason = quote(gaps[0].reason or gaps[0].name, 100)
        found.append(f"Gap: {what} lost, {reason} {phrases.cite(gap.seq for gap in gaps)}.")
    if case.source.index_incomplete:
        found.append(
            "Note: the index is being rebuilt, so not all other runs were compared. `crumbs list` completes it."
        )
    return found


def damage_notices(bundle: Bundle) -> list[str]:
    """Return the notices about events that are missing from a bundle or could not be read."""
    found = []
    if bundle.received_in_part:
        found.append(
            "Excerpt: this is only the part of a run that a ticket's findings rest on. The other events and values "
            "stayed in the store that it came from, and importing the whole bundle replaces this."
        )
    if bundle.abridged and bundle.abridged.unbroken_from:
        found += _abridged_notices(bundle, bundle.abridged)
    if lost := bundle.lost:
        found.append(
            f"Lost: {phrases.count(lost, 'event is', 'events are')} missing from this bundle's file, which is shorter "
            "than the ledger records. Restore the file from a copy."
        )
    if bundle.damaged:
        numbers = ", ".join(map(str, bundle.damaged[:_LINES_LISTED]))
        if len(bundle.damaged) > _LINES_LISTED:
            numbers += " and more"
        found.append(f"Damaged: line {numbers} cannot be read and is skipped. Restore the file from a copy to see it.")
    if bundle.torn:
        found.append("Incomplete: the last line is torn and is skipped. It is still being written, or its writer died.")
    return found


def _abridged_notices(bundle: Bundle, abridged: Abridgement) -> list[str]:
    end = f"from e{abridged.unbroken_from} on"
    found = [
        f"Excerpt: of this large bundle, {len(bundle.stored)} events were analysed: the first, all {end}, and "
        "examples with their context, and no passing run was compared. get_events and search_events reach them all."
    ]
    if bundle.overview.conversation:
        found.append(f"A summary tells and counts the agent's messages, calls and edits only {end}.")
    if unseen := abridged.errors_without_example:
        found.append(f"The errors are too varied: {unseen} of them have no example here, and are in no count.")
    return found


def history_is_cut(question: str) -> str:
    """Say that a question about the git history has no answer in this clone."""
    return (
        f"The git history is cut (a shallow clone or a graft), so Crumbs cannot know {question}. "
        "`git fetch --unshallow` completes a shallow clone."
    )
