"""The viewer and its evidence in one file: the answers that the page will ask for are worked out beforehand."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from crumbs_mcp._bundles.bundle import Bundle
from crumbs_mcp._index.source import Source
from crumbs_mcp._questions.asking import question
from crumbs_mcp._viewer.answers import ANSWERS
from crumbs_mcp._viewer.page import render_page
from crumbs_recorder._errors import CrumbsError

_QUOTED = re.compile(r"«[^»]*»")
_CITED = re.compile(r"\[([a-z0-9][a-z0-9_-]*)(?::e[0-9]|\])")
_EVENTS_WALKED = 1_000_000
"""Lineage and state each walk the whole bundle, so in a large one only some events have them."""
_FEWEST_EXPLAINED = 3


@question
def standalone_page(source: Source, ids: Sequence[str]) -> str:
    """A page with some bundles and those that their summaries cite. It redacts nothing, and loads nothing."""
    evidence = _Evidence(source)
    chosen = [source.bundle(given) for given in ids]
    for bundle in chosen:
        evidence.add(bundle)
    for bundle in chosen:
        for other in evidence.cited_by(bundle):
            evidence.add(other)
    held = {"chosen": [bundle.id for bundle in chosen], "answers": evidence.answers, "facts": list(evidence.facts)}
    return render_page(held)


class _Evidence:
    def __init__(self, source: Source) -> None:
        self._source = source
        self.answers: dict[str, dict[str, Any]] = {}
        """By bundle, then by the question and its other argument."""
        self.facts: dict[tuple[Any, ...], int] = {}
        """Lineages and states list the same events again and again, so they hold only their numbers here."""

    def add(self, bundle: Bundle) -> None:
        if bundle.id in self.answers:
            return
        self.answers[bundle.id] = {}
        findings = self._ask("bundle", bundle)["summary"].findings
        self._ask("replay", bundle)
        for event in bundle.events:
            self._ask("event", bundle, str(event.seq))
        blamed = {bundle.by_id[bundle.by_seq[seq].id] for finding in findings for seq in finding.events[:3]}
        ranked = sorted(
            bundle.events, key=lambda e: (e not in blamed, not e.failed, e.kind not in ("file.edit", "db.row"))
        )
        for event in ranked[: max(_FEWEST_EXPLAINED, _EVENTS_WALKED // (len(ranked) or 1))]:
            for name in ("lineage", "state"):
                for listed in self._ask(name, bundle, str(event.seq))["lists"].values():
                    listed["facts"] = [self.facts.setdefault(fact, len(self.facts)) for fact in listed["facts"]]

    def cited_by(self, bundle: Bundle) -> list[Bundle]:
        summary = self.answers[bundle.id]["bundle"]["summary"]
        lines = [summary.text, *(line for found in summary.findings for line in (found.title, *found.details))]
        cited = []
        for prefix in dict.fromkeys(_CITED.findall(_QUOTED.sub("", "\n".join(lines)))):
            with suppress(CrumbsError):
                cited.append(self._source.bundle(prefix))
        return cited

    def _ask(self, name: str, bundle: Bundle, *other: str) -> Any:
        answer = self.answers[bundle.id][" ".join([name, *other])] = ANSWERS[name](self._source, bundle.id, *other)
        return answer
