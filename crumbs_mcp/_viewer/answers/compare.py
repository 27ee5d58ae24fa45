"""Two runs side by side."""

import re
from dataclasses import dataclass

from crumbs_core.errors import CrumbsError, StoreError
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.keys import operation_key
from crumbs_mcp._debugging.standing.standing import run_after_fix
from crumbs_mcp._queries.compare import compare_bundles
from crumbs_mcp._render.budget import MIN_TOKENS
from crumbs_mcp._render.events import describe
from crumbs_mcp._render.parts import Part, parts
from crumbs_mcp._render.steps import status_of
from crumbs_mcp._source import Source
from crumbs_mcp._viewer.answers.cards import BundleCard, card

_RUNS_OFFERED = 30
_CHARACTERS_PER_VALUE = 100
_SIDE_CITATION = r"(«[^»]*»)| \[[AB]:e\d+(?:, B:e\d+)?\]"


@dataclass
class StepSide:
    seq: int
    kind: str
    status: str | None
    duration_ms: float | None
    text: list[Part]


@dataclass
class AlignedStep:
    sides: tuple[StepSide | None, StepSide | None]
    """None stands for a run that lacks the step."""
    differences: list[str]


@dataclass
class AlignedRuns:
    runs: tuple[BundleCard, BundleCard]
    steps: list[AlignedStep]
    parting: int | None
    """The index of the step at which the runs part."""
    outcome: list[Part]
    """What differs in how the runs ended. It calls them A and B."""
    is_after_fix: bool


def others(source: Source, id: str) -> list[BundleCard]:
    """Return the newest other runs of the same operation."""
    bundle = source.bundle(id)
    references = source.references(operation_key(bundle.head), limit=_RUNS_OFFERED) if bundle.head else []
    overviews = source.reader.overviews([found.bundle for found in references if found.bundle != bundle.id])
    return [card(other, overview) for other, overview in overviews.items()]


def compare(source: Source, id: str, other: str | None = None) -> AlignedRuns | None:
    """Return None if `other` is left out and the store has no passing run to take in its place."""
    bundle = source.bundle(id)
    try:
        comparison = compare_bundles(source, bundle.id, other, max_tokens=MIN_TOKENS)
    except CrumbsError as error:
        if other or isinstance(error, StoreError):
            raise
        return None
    left, right = source.bundle(comparison.id), source.bundle(comparison.other)
    return AlignedRuns(
        runs=(card(left.id, left.overview), card(right.id, right.overview)),
        steps=[
            AlignedStep((_side(left, step.seq), _side(right, step.other_seq)), step.differences)
            for step in comparison.steps
        ],
        parting=comparison.steps.index(comparison.parting) if comparison.parting else None,
        outcome=parts(re.sub(_SIDE_CITATION, r"\1", comparison.outcome or "")),
        is_after_fix=run_after_fix(source, left) is right,
    )


def _side(bundle: Bundle, seq: int | None) -> StepSide | None:
    if seq is None:
        return None
    event = bundle.by_seq[seq]
    return StepSide(seq, event.kind, status_of(event), event.duration_ms, parts(describe(event, _CHARACTERS_PER_VALUE)))
