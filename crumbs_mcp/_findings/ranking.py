"""Runs the detectors, ranks what they find, and merges what is one fact."""

from collections.abc import Hashable

from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Evidence
from crumbs_mcp._findings.retries import superseded

MAX_FINDINGS = 500


def ranked_evidence(case: Case) -> list[Evidence]:
    """By score, and among equals the earliest first."""
    found: list[Evidence] = [evidence for detect in case.detectors for evidence in detect(case)]
    found = [evidence for evidence in found if not case.derived(superseded).issuperset(evidence.events)]
    found.sort(key=lambda evidence: (-evidence.score, evidence.events[0].ts, evidence.events[0].seq))
    ranked: list[Evidence] = []
    explained: dict[int, Evidence] = {}
    already: set[Hashable] = set()
    for evidence in found:
        owner = evidence
        if evidence.tells and already.issuperset(evidence.tells):
            continue
        already.update(evidence.tells)
        if not evidence.apart and all(event.seq in explained for event in evidence.events):
            owner = explained[evidence.events[0].seq]
            owner.merged += evidence.events
        else:
            ranked.append(evidence)
        for event in evidence.explains:
            explained.setdefault(event.seq, owner)
    return ranked[:MAX_FINDINGS]
