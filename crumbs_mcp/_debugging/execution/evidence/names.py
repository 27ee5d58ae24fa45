"""The functions that are named after something which only this run asks for, in its URL or in its test."""

import re
from collections import Counter
from collections.abc import Iterator

from crumbs_core.model.calls import TracedFunction
from crumbs_core.model.kinds import Test
from crumbs_mcp._debugging.execution.contrast import Contrast
from crumbs_mcp._debugging.execution.execution import served_runs
from crumbs_mcp._debugging.execution.facts import Evidence, SharedWord
from crumbs_mcp._runs.run import Run

_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_STEM = 6
"""Words count as equal if they begin with so many equal letters, as `paginate` and `pagination` do."""
_MAX_PEERS, _MAX_TEXT = 20, 500


def find(contrast: Contrast) -> Iterator[Evidence]:
    asked = _asked_for(contrast.run)
    peers = contrast.peers.passing[:_MAX_PEERS]
    in_peers = Counter(stem for peer in peers for stem in _asked_for(peer.run))
    functions = [contrast.execution.functions[id] for id in contrast.blocks]
    shared = [(function, asked.keys() & _named_by(function)) for function in functions]
    in_functions = Counter(stem for _, stems in shared for stem in stems)
    for function, stems in shared:
        for stem in sorted(stems):
            rarity = (1 - in_peers[stem] / (1 + len(peers))) / in_functions[stem] ** 0.5
            yield Evidence(function.id, function.line, asked[stem], rarity)


def _asked_for(run: Run) -> dict[str, SharedWord]:
    urls = []
    for request in served_runs(run):
        query = request.input.get("query", {})
        urls += [request.path.rpartition("://")[2].partition("/")[2], *query, *query.values()]
    test = run.operation.name.partition("[")[0].rpartition("::")[2] if isinstance(run.operation, Test) else ""
    in_test = {stem: SharedWord(word, "test's name") for stem, word in _words(test).items() if stem != "test"}
    return in_test | {stem: SharedWord(word, "URL") for stem, word in _words(" ".join(urls)[:_MAX_TEXT]).items()}


def _named_by(function: TracedFunction) -> set[str]:
    return set(_words(function.function.replace("<locals>", "")))


def _words(text: str) -> dict[str, str]:
    """Each word under its stem."""
    return {word.lower().removesuffix("s")[:_STEM]: word for word in _WORD.findall(text)}
