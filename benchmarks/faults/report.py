"""The benchmark's tables, in Markdown."""

import statistics

from .score import SHORTLIST, Score


def print_ranks(scores: list[Score]) -> None:
    _print_header(["Fault", "Kind"], list(scores[0].ranks))
    for score in scores:
        ranks = ["-" if rank is None else f"{rank:g}" for rank in score.ranks.values()]
        _print_row([score.recording.name, score.recording.kind, *ranks])


def print_totals(scores: list[Score]) -> None:
    methods = list(scores[0].ranks)
    kinds = sorted({score.recording.kind for score in scores})
    groups = {kind: [score for score in scores if score.recording.kind == kind] for kind in kinds} | {"all": scores}
    _print_header(["Kind"], ["Faults", *(f"{method}: first, among five" for method in methods)])
    for kind, group in groups.items():
        counts = [f"{_within(1, method, group)}, {_within(SHORTLIST, method, group)}" for method in methods]
        _print_row([kind, str(len(group)), *counts])
    print(f"\nThe median summary has {statistics.median(score.tokens for score in scores):.0f} tokens.")


def _within(limit: int, method: str, scores: list[Score]) -> int:
    ranks = [score.ranks[method] for score in scores]
    return sum(rank is not None and rank <= limit for rank in ranks)


def _print_header(words: list[str], numbers: list[str]) -> None:
    print()
    _print_row(words + numbers)
    _print_row(["---"] * len(words) + ["--:"] * len(numbers))


def _print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |")
