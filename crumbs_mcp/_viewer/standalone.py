"""The viewer and its evidence in one file. Every answer that the page can ask for is worked out beforehand."""

from collections.abc import Sequence
from contextlib import suppress

from crumbs_core.errors import CrumbsError
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.keys import operation_key
from crumbs_core.model.kinds import DbRow, FileEdit
from crumbs_mcp._source import Source, with_source
from crumbs_mcp._viewer.answers.bundle import BundleAnswer
from crumbs_mcp._viewer.answers.bundle import bundle as bundle_answer
from crumbs_mcp._viewer.answers.calls import recorded_answers
from crumbs_mcp._viewer.answers.cards import card
from crumbs_mcp._viewer.answers.compare import compare
from crumbs_mcp._viewer.answers.event import event as event_detail
from crumbs_mcp._viewer.answers.history import EventLineage, lineage, state
from crumbs_mcp._viewer.answers.page_replay import recording_answers
from crumbs_mcp._viewer.answers.replay import replay
from crumbs_mcp._viewer.page import render_page

_EVENTS_WALKED = 1_000_000
"""Lineage and state each walk the whole bundle, so in a large bundle only some events get them."""
_MIN_EVENTS_EXPLAINED = 3
_RUNS_COMPARED = 3


@with_source
def standalone_page(source: Source, ids: Sequence[str]) -> str:
    """Return a page with some bundles and those that their summaries cite. It redacts nothing, and loads nothing."""
    chosen = [source.bundle(given) for given in ids]
    held = {bundle.id: bundle_answer(source, bundle.id) for bundle in chosen}
    for short_id in [short_id for answer in held.values() for short_id in _cited_bundles(answer)]:
        with suppress(CrumbsError):
            cited = source.bundle(short_id)
            if cited.id not in held:
                held[cited.id] = bundle_answer(source, cited.id)
    bundles = [source.bundle(bundle_id) for bundle_id in held]
    answers = {bundle.id: _answers(source, bundle, held[bundle.id], bundles) for bundle in bundles}
    plays_pages = any(question.startswith("page ") for one in answers.values() for question in one)
    evidence = {"chosen": [held[bundle.id].card for bundle in chosen], "answers": answers}
    return render_page(evidence, with_player=plays_pages)


def _cited_bundles(answer: BundleAnswer) -> list[str]:
    worded = [line for finding in answer.findings for line in (finding.title, *finding.details)]
    lines = [*answer.summary, answer.standing, *worded]
    marked = [part for line in lines for part in line if not isinstance(part, str)]
    return [part["bundle"] for part in marked if "recorded" not in part and part["cite"] and part["bundle"]]


def _answers(source: Source, bundle: Bundle, answer: BundleAnswer, held: list[Bundle]) -> dict[str, object]:
    """Return the answers about one bundle, by the question and its other argument, as `evidence.ts` looks them up."""
    answers: dict[str, object] = {"bundle": answer, "replay": replay(source, bundle.id)}
    answers |= recorded_answers(source, bundle) | recording_answers(source, bundle)
    for event in bundle.events:
        answers[f"event {event.seq}"] = event_detail(source, bundle.id, str(event.seq))
    held_ids = {other.id for other in held}
    for event in _key_events(bundle, answer):
        answers[f"lineage {event.seq}"] = _within(held_ids, lineage(source, bundle.id, str(event.seq)))
        answers[f"state {event.seq}"] = state(source, bundle.id, str(event.seq))
    others = _comparable(bundle, held)
    answers["others"] = [card(other.id, other.overview) for other in others]
    for other in others:
        answers[f"compare {other.id}"] = compare(source, bundle.id, other.id)
    peers = [other for other in others if _operation(other) == _operation(bundle) and other.overview.status == "ok"]
    answers["compare"] = answers[f"compare {peers[0].id}"] if peers else None
    return answers


def _key_events(bundle: Bundle, answer: BundleAnswer) -> list[Event]:
    """Return the events that get a lineage and a state: first the blamed ones, then failures, then edits."""
    blamed = {finding.events[0] for finding in answer.findings if finding.events}
    ranked = sorted(
        bundle.events, key=lambda e: (e.seq not in blamed, not e.failed, not isinstance(e, FileEdit | DbRow))
    )
    return ranked[: max(_MIN_EVENTS_EXPLAINED, _EVENTS_WALKED // max(1, len(ranked)))]


def _within(bundle_ids: set[str], found: EventLineage) -> EventLineage:
    """Drop the events of bundles that are not in the file."""
    for listed in (found.causes, found.consequences, found.nearby):
        kept = [event for event in listed.events if isinstance(event, int) or event.bundle in bundle_ids]
        listed.omitted += len(listed.events) - len(kept)
        listed.events = kept
    return found


def _comparable(bundle: Bundle, held: list[Bundle]) -> list[Bundle]:
    """Return the runs to compare with: first those of the same operation, and among them those that passed."""
    if bundle.received_in_part:
        return []
    others = [other for other in held if other is not bundle and not other.received_in_part]
    others.sort(key=lambda other: -other.overview.started)  # so a run after the fix comes before one from before it
    others.sort(key=lambda other: (_operation(other) != _operation(bundle), other.overview.status != "ok"))
    return others[:_RUNS_COMPARED]


def _operation(bundle: Bundle) -> str | None:
    return operation_key(bundle.head) if bundle.head else None
