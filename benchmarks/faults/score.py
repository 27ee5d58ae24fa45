"""Where the summary, the traceback and plain Ochiai rank a faulty function."""

import contextlib
import json
import math
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from click.testing import CliRunner

from crumbs_core.model.attachments import attachment_key
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.calls import blocks_taken, parse_trace
from crumbs_core.model.event import Event
from crumbs_core.storage.opening import open_store
from crumbs_mcp._cli.main import main as crumbs
from crumbs_mcp._render.tokens import count_tokens

from .functions import function_at, label
from .recording import REPOSITORY, STORE, Recording, bundles_in

SHORTLIST = 5


@dataclass(frozen=True)
class Score:
    recording: Recording
    ranks: dict[str, float | None]
    """By method, the best rank of a faulty function, counted from 1. It is None if the method names none of them."""
    summary: str

    @property
    def tokens(self) -> int:
        return count_tokens(self.summary)


def score(recording: Recording) -> Score:
    bundles = {bundle.id: bundle for bundle in bundles_in(recording.folder)}
    summary = _summary(recording)
    suspects = [label(suspect["file"], suspect["function"]) for suspect in summary.get("suspects", [])]
    ranks = {
        "Crumbs": _rank(suspects, recording),
        "Traceback": _rank(_traceback(bundles[recording.failing[0]], recording), recording),
        "Ochiai": mean_rank(_ochiai(list(bundles.values()), recording), recording.functions),
    }
    return Score(recording, ranks, summary["text"])


def _rank(functions: list[str], recording: Recording) -> int | None:
    return next((rank for rank, name in enumerate(functions[:SHORTLIST], 1) if name in recording.functions), None)


def mean_rank(scores: dict[str, float], faulty: list[str]) -> float | None:
    """The rank of the best faulty function. Functions with equal scores share the mean of their ranks."""
    best = max((scores[function] for function in faulty if function in scores), default=None)
    if best is None:
        return None
    above = sum(value > best for value in scores.values())
    tied = sum(value == best for value in scores.values())
    return above + (tied + 1) / 2


def _summary(recording: Recording) -> dict[str, Any]:
    """What `crumbs summary --json` prints. It runs in this process, because starting takes longer than answering."""
    os.environ.pop("CLAUDE_PROJECT_DIR", None)  # it would stand in for the repository
    arguments = ["summary", recording.failing[0], "--json", "--dir", str(recording.folder / STORE)]
    with contextlib.chdir(recording.folder / REPOSITORY):
        result = CliRunner().invoke(crumbs, arguments, catch_exceptions=False, standalone_mode=False)
    return dict(json.loads(result.stdout))


def _is_project(file: str, recording: Recording) -> bool:
    return not file.startswith(tuple(recording.test_paths))


def _traceback(bundle: Bundle, recording: Recording) -> list[str]:
    """The project's functions in the traceback of the run's last exception, from the innermost outwards."""
    exceptions = [event for event in bundle.events if event.kind == "exception"]
    functions = [
        function_at(recording.folder / REPOSITORY, frame["file"], frame["line"])
        for frame in (_frames(exceptions[-1].data) if exceptions else [])
        if frame["in_app"] and _is_project(frame["file"], recording)
    ]
    return list(dict.fromkeys(filter(None, functions)))


def _frames(exception: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for link in [exception, *exception.get("chain", [])]:
        yield from reversed(link.get("frames", []))


def _ochiai(bundles: list[Bundle], recording: Recording) -> dict[str, float]:
    """For each function that a failing run called, the highest Ochiai coefficient of its blocks."""
    failed: Counter[tuple[str, int]] = Counter()
    passed: Counter[tuple[str, int]] = Counter()
    for bundle in bundles:
        if bundle.id in recording.failing:
            failed.update(_blocks(bundle.head))
        elif bundle.head and not bundle.head.failed:
            passed.update(_blocks(bundle.head))
    names = _function_names(bundles, {function for function, _ in failed}, recording)
    scores: dict[str, float] = {}
    for block, count in failed.items():
        name = names.get(block[0], block[0])
        if _is_project(name, recording):
            coefficient = math.sqrt(count**2 / (len(recording.failing) * (count + passed[block])))
            scores[name] = max(coefficient, scores.get(name, 0))
    return scores


def _blocks(operation: Event | None) -> list[tuple[str, int]]:
    taken = blocks_taken(operation) if operation else {}
    return [(function, n) for function, bits in taken.items() for n in range(bits.bit_length()) if bits >> n & 1]


def _function_names(bundles: list[Bundle], wanted: set[str], recording: Recording) -> dict[str, str]:
    """A digest of blocks has only the functions' ids. Their names are in the traces."""
    names: dict[str, str] = {}
    with contextlib.closing(open_store(recording.folder / STORE).reader()) as reader:
        for bundle in sorted(bundles, key=lambda bundle: bundle.id not in recording.failing):
            if wanted <= names.keys():
                break
            if bundle.head and (key := attachment_key(bundle.id, bundle.head.record)):
                for content in reader.attachments([key]).values():
                    if trace := parse_trace(content):
                        names |= {one.id: label(one.file, one.function) for one in trace.functions}
    return names
