"""Checking each tool's answers against the expected facts."""

from dataclasses import dataclass

from .facts import describe, holds
from .record import Recording
from .run import Case
from .suite import Bug, load
from .tools import TOOLS, Answer


@dataclass(frozen=True)
class Result:
    """One answer. `bug` is None for a healthy request; the two lists say what is wrong with the answer."""

    name: str
    case: Case
    bug: Bug | None
    answer: Answer
    symptom_faults: list[str]
    cause_faults: list[str]

    @property
    def both(self) -> bool:
        return not self.symptom_faults and not self.cause_faults


def score(recording: Recording, tool: str, only: str) -> list[Result]:
    suites = load(recording.set_name)
    results = []
    for app, cases in recording.cases[tool].items():
        bugs = {scenario.name: scenario.bug for scenario in suites[app].scenarios}
        for case in cases:
            if only in (name := f"{app}/{case.scenario}"):
                answer = TOOLS[tool].answer(recording.root / tool / app, case)
                results.append(_check(name, case, bugs[case.scenario] if case.buggy else None, answer))
    return results


def _check(name: str, case: Case, bug: Bug | None, answer: Answer) -> Result:
    if bug is None:
        return Result(name, case, None, answer, [], [])
    symptom = [f"lacks {describe(fact)}" for fact in bug.symptom if not holds(fact, answer.text)]
    cause = [f"lacks {describe(fact)}" for fact in bug.cause if not holds(fact, answer.text)]
    cause += [f"blames {describe(fact)}" for fact in bug.innocent if holds(fact, answer.text)]
    return Result(name, case, bug, answer, symptom, cause)
