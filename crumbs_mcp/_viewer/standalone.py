"""The viewer and its evidence in one file: the answers that the page will ask for are worked out beforehand."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from crumbs_core.errors import CrumbsError
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.event import Event
from crumbs_core.model.keys import operation_key
from crumbs_mcp._source import Source, with_source
from crumbs_mcp._viewer.across import card
from crumbs_mcp._viewer.answers import ANSWERS
from crumbs_mcp._viewer.page import render_page

_RECORDED = re.compile(r"«[^»\n]*»?|^ *[^\s«]*\| .*", re.MULTILINE)
_CITED = re.compile(r"\[([a-z0-9][a-z0-9_-]*):e[0-9]")
_EVENTS_WALKED = 1_000_000
"""Lineage and state each walk the whole bundle, so in a large one only some events have them."""
_FEWEST_EXPLAINED = 3
_COMPARED = 3


@with_source
def standalone_page(source: Source, ids: Sequence[str]) -> str:
    """A page with some bundles and those that their summaries cite. It redacts nothing, and loads nothing."""
    chosen = [source.bundle(given) for given in ids]
    evidence = _Evidence(source, chosen)
    for bundle in chosen:
        evidence.add_cited(bundle)
    for bundle in evidence.bundles:
        evidence.explain(bundle)
    held = {"chosen": [bundle.id for bundle in chosen], "answers": evidence.answers}
    return render_page(held)


class _Evidence:
    def __init__(self, source: Source, chosen: list[Bundle]) -> None:
        self._source = source
        self.bundles: list[Bundle] = []
        self.answers: dict[str, dict[str, Any]] = {}
        """By bundle, then by the question and its other argument."""
        for bundle in chosen:
            self._add(bundle)

    def add_cited(self, bundle: Bundle) -> None:
        summary = self.answers[bundle.id]["bundle"]["summary"]
        lines = [summary.text, *(line for found in summary.findings for line in (found.title, *found.details))]
        for prefix in dict.fromkeys(_CITED.findall(_RECORDED.sub("", "\n".join(lines)))):
            with suppress(CrumbsError):
                self._add(self._source.bundle(prefix))

    def explain(self, bundle: Bundle) -> None:
        """Lineages, states and comparisons, which say nothing of a bundle that is not in the file."""
        for event in self._key_events(bundle):
            for name in ("lineage", "state"):
                for listed in self._ask(name, bundle, str(event.seq))["lists"].values():
                    kept = [fact for fact in listed["facts"] if isinstance(fact, int) or fact[0] in self.answers]
                    listed["more"] += len(listed["facts"]) - len(kept)
                    listed["facts"] = kept
        others = [other for other in self.bundles if other is not bundle and not other.received_in_part]
        others = [] if bundle.received_in_part else others
        others.sort(key=lambda o: (_operation(o) != _operation(bundle), o.overview.status != "ok"))
        self.answers[bundle.id]["others"] = [card(other.id, other.overview) for other in others[:_COMPARED]]
        for other in others[:_COMPARED]:
            self._ask("compare", bundle, other.id)

    def _add(self, bundle: Bundle) -> None:
        if bundle.id not in self.answers:
            self.bundles.append(bundle)
            self.answers[bundle.id] = {}
            self._ask("bundle", bundle)
            self._ask("replay", bundle)
            for event in bundle.events:
                self._ask("event", bundle, str(event.seq))

    def _key_events(self, bundle: Bundle) -> list[Event]:
        findings = self.answers[bundle.id]["bundle"]["summary"].findings
        blamed = {seq for finding in findings for seq in finding.events[:1]}
        edits = ("file.edit", "db.row")
        ranked = sorted(bundle.events, key=lambda e: (e.seq not in blamed, not e.failed, e.kind not in edits))
        return ranked[: max(_FEWEST_EXPLAINED, _EVENTS_WALKED // (len(ranked) or 1))]

    def _ask(self, name: str, bundle: Bundle, *other: str) -> Any:
        answer = self.answers[bundle.id][" ".join([name, *other])] = ANSWERS[name](self._source, bundle.id, *other)
        return answer


def _operation(bundle: Bundle) -> str | None:
    return operation_key(bundle.head) if bundle.head else None
