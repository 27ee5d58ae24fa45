"""Runs the detectors, sorts their findings by the table of rules, and merges those that report one problem."""

from collections.abc import Hashable
from dataclasses import replace

from crumbs_mcp._findings.abridged import holds_in_part
from crumbs_mcp._findings.case import Case
from crumbs_mcp._findings.finding import Finding
from crumbs_mcp._findings.retries import superseded
from crumbs_mcp._findings.rules import Rule

MAX_FINDINGS = 500
_PLACE_IN_TABLE = {rule: place for place, rule in enumerate(Rule)}


def ranked_findings(case: Case) -> list[Finding]:
    """Return the findings of a case, the highest first."""
    return _merged([finding for finding in case.derived(_detected) if not finding.excuse])[:MAX_FINDINGS]


def excused_findings(case: Case) -> list[Finding]:
    """Return what the detectors saw and is not counted, the highest first."""
    return _merged([finding for finding in case.derived(_detected) if finding.excuse])


def _detected(case: Case) -> list[Finding]:
    found = [finding for detect in case.analysers.detectors for finding in detect(case)]
    found = [finding for finding in found if not case.derived(superseded).issuperset(finding.events)]
    if abridged := case.bundle.abridged:
        found = [finding for finding in found if holds_in_part(finding, abridged)]
    found.sort(key=_order)
    for finding in found[:MAX_FINDINGS]:
        finding.excuse = finding.excuse or case.analysers.excuse(case, finding)
    return found


def _order(finding: Finding) -> tuple[float, ...]:
    blamed = finding.events[0]
    return -finding.score, blamed.ts, blamed.seq, _PLACE_IN_TABLE[finding.rule]


def _merged(findings: list[Finding]) -> list[Finding]:
    kept: list[Finding] = []
    explained_by: dict[int, Finding] = {}
    reported: set[Hashable] = set()
    for finding in map(replace, findings):  # copies, because they take in the merged events
        if finding.reports and reported.issuperset(finding.reports):
            continue
        reported.update(finding.reports)
        if finding.never_merge or any(event.seq not in explained_by for event in finding.events):
            owner = finding
            kept.append(finding)
        else:
            owner = explained_by[finding.events[0].seq]
            owner.merged += finding.events
        for event in finding.explains:
            explained_by.setdefault(event.seq, owner)
    return kept
