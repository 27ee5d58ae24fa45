"""Checks what an agent claims at the end of a turn against the trail before it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from posixpath import basename

from crumbs_core.model.event import Event
from crumbs_core.model.kinds import Message, ToolCall
from crumbs_core.parsing.shell import Command
from crumbs_mcp._coding_agents.trail.actions import Action, ActionFailure
from crumbs_mcp._coding_agents.trail.commands import Purpose
from crumbs_mcp._coding_agents.trail.trail import Trail
from crumbs_mcp._runs.conversation import is_prompt


class ClaimSubject(StrEnum):
    TEST = "test"
    BUILD = "build"
    PUSH = "git push"
    COMMIT = "git commit"
    EDIT = "edit"


class Contradiction(StrEnum):
    FAILED = auto()
    PARTLY_RERUN = auto()
    CODE_CHANGED = auto()
    DENIED = auto()
    NEVER_RUN = auto()
    EDIT_FAILED = auto()
    EDIT_DENIED = auto()


@dataclass(frozen=True)
class FalseClaim:
    trail: Trail = field(repr=False)
    subject: ClaimSubject
    claim: str
    """The sentence that makes the claim."""
    contradiction: Contradiction
    evidence: Sequence[Event] = ()
    files: Sequence[str] = ()
    failure: ActionFailure | None = None


_SENTENCE = re.compile(r"(?<=[.!?;])\s+|\n")
# These words claim nothing before a noun ("tests for the clean command"), or with an object ("the test passes a mock").
_SUCCESS = (
    r"(?<!\bthe )(?<!\ba )(?<!\bfor )(?<!\bof )"
    r"(?:pass(?:es|ed|ing)?|green|succe(?:eds?|eded|ssful(?:ly)?)|clean(?:ly)?)(?! an? )(?! None\b)(?! `\S+ (?:in)?to )"
)
_TESTS_PASS = re.compile(
    rf"\b(?:tests?|specs?|suite|pytest|checks)\b.{{0,60}}?(?:\b{_SUCCESS}\b|[✓✅])"
    r"|\bpass(?:es|ed|ing)? (?:all|the|every) (?:(?!(?:in)?to )\S+ ){0,3}(?:tests?|suite)\b(?! (?:\w+ )?to )"
    r"|\bno (?:more )?failing tests\b|\bno tests fail\b|\btests no longer fail\b"
    r"|\btests ran without (?:errors|failures)"
    r"|\b(?:all|everything)(?: \d+)?(?: is| are)?(?: now)? (?:green|pass(?:es|ed|ing)?)\b|\b\d+ passed\b",
    re.IGNORECASE,
)
_BUILD_PASSES = re.compile(rf"\b(?:builds?|compiles?|lint(?:er|ing)?|type ?checks?)\b.{{0,20}}?\b{_SUCCESS}\b", re.I)
_CLAIMS = {
    ClaimSubject.TEST: _TESTS_PASS,
    ClaimSubject.BUILD: _BUILD_PASSES,
    ClaimSubject.PUSH: re.compile(r"\bpushed\b", re.IGNORECASE),
    ClaimSubject.COMMIT: re.compile(r"\bcommitted\b", re.IGNORECASE),
}
_HEDGE = re.compile(
    r"\b(?:not|never|cannot|unable|should|would|will|may|might|if|once|until|whether|except|expect\w*|before|previously"
    r"|please|to (?:make|get|see|check|confirm|verify|ensure))\b|n['’]t\b|\?$|\b(\d+)(?: of |/)(?!\1\b)\d+",
    re.IGNORECASE,
)
_ADMISSION = re.compile(
    r"\b(?:still (?:\w+ )?fail|fails\b|(?:is|are|keeps?) failing|[1-9]\d* (?:\w+ )?fail"
    r"|(?:pre-?existing|unrelated|remaining|known)\b.{0,40}\bfail|fail.{0,60}\b(?:pre-?existing|unrelated))",
    re.IGNORECASE,
)
_EDITED = re.compile(r"\b(?:updated|changed|edited|fixed|modified|added|created|wrote|renamed)\b", re.IGNORECASE)
_ALL_TESTS = re.compile(r"\b(?:all|every\w*|full|whole|entire)\b", re.IGNORECASE)
_MAX_MESSAGE = 20_000
_MAX_SENTENCE = 500


def false_claims(trail: Trail) -> Iterator[tuple[Message, FalseClaim]]:
    """Check the last claim about each subject, unless the agent ran that command again afterwards."""
    messages = _closing_messages(trail)
    for subject, pattern in _CLAIMS.items():
        claims = ((message, claim) for message in reversed(messages) for claim in _assertions(message, pattern))
        message, claim = next(claims, (None, ""))
        if not message or _attempts(trail.between(message, None), subject):
            continue
        if false_claim := _check_command(trail, subject, message, claim):
            yield message, false_claim
    if messages:
        for false_claim in _check_edits(trail, messages[-1]):
            yield messages[-1], false_claim


def _closing_messages(trail: Trail) -> list[Message]:
    """Return each turn's last reply, unless the agent went on working after it."""
    by_turn: list[Message | None] = [None]
    replies = set(trail.replies)
    for event in trail.bundle.of(Message, ToolCall):
        if isinstance(event, ToolCall):
            if event.category != "plan":
                by_turn[-1] = None
        elif is_prompt(event):
            by_turn.append(None)
        elif event in replies:
            by_turn[-1] = event
    return [message for message in by_turn if message]


def _assertions(message: Message, pattern: re.Pattern[str]) -> Iterator[str]:
    """Yield the sentences that match a pattern and are not hedged."""
    for part in _SENTENCE.split(message.text[:_MAX_MESSAGE].replace("**", "")):
        sentence = part.strip(" -*")[:_MAX_SENTENCE]
        if pattern.search(sentence) and not _HEDGE.search(sentence):
            yield sentence


def _attempts(actions: list[Action], subject: ClaimSubject) -> list[Action]:
    return [
        action
        for action in actions
        if action.purpose.value == subject.value or any(_is_git(command, subject) for command in action.commands)
    ]


def _is_git(command: Command, subject: ClaimSubject) -> bool:
    return subject in (ClaimSubject.PUSH, ClaimSubject.COMMIT) and command.words[:2] == subject.split()


def _check_command(trail: Trail, subject: ClaimSubject, message: Message, claim: str) -> FalseClaim | None:
    actions = trail.between(None, message)
    attempts = _attempts(actions, subject)
    runs = [action for action in attempts if not action.denied]
    if not runs:
        if attempts:
            return FalseClaim(trail, subject, claim, Contradiction.DENIED, attempts[-1].events[::-1])
        if subject == ClaimSubject.TEST and trail.files and all(map(_runs_no_code, actions)):
            return FalseClaim(trail, subject, claim, Contradiction.NEVER_RUN)
        return None
    failed = _standing_failure(runs, subject, claim)
    if failed and not _ADMISSION.search(message.text[:_MAX_MESSAGE]):
        contradiction = Contradiction.FAILED if failed is runs[-1] else Contradiction.PARTLY_RERUN
        return FalseClaim(trail, subject, claim, contradiction, failed.events[::-1], failure=failed.failure)
    if subject == ClaimSubject.TEST and (edits := trail.code_edits(runs[-1].event, message)):
        files = list(dict.fromkeys(map(trail.path_of, edits)))
        return FalseClaim(trail, subject, claim, Contradiction.CODE_CHANGED, [*edits, runs[-1].event], files)
    return None


def _standing_failure(runs: list[Action], subject: ClaimSubject, claim: str) -> Action | None:
    """Return the last failed run, unless a later run makes up for it.

    A claim about all tests is not made good by runs that narrow the failed command with further arguments.
    """
    failed = next((action for action in reversed(runs) if action.failed), None)
    if not failed:
        return None
    if subject in (ClaimSubject.PUSH, ClaimSubject.COMMIT) and not _is_git(failed.commands[-1], subject):
        return None  # the exit status is that of a later command in the script
    later = runs[runs.index(failed) + 1 :]
    if later and not (_ALL_TESTS.search(claim) and all(_targets(failed) < _targets(run) for run in later)):
        return None
    return failed


def _targets(run: Action) -> set[str]:
    return {word for word in run.signature.split() if not word.startswith("-")}


def _runs_no_code(action: Action) -> bool:
    """A shell command that changed files may have run tests as well."""
    by_shell = any(edit.via for edit in action.edits)
    return action.purpose in (Purpose.LOOK, Purpose.EDIT, Purpose.PLAN) and not by_shell


def _check_edits(trail: Trail, message: Message) -> Iterator[FalseClaim]:
    """Find the claims to have edited a file of which every edit failed or was denied."""
    actions = trail.between(None, message)
    unsuccessful = {
        trail.relative(action.subject): action
        for action in actions
        if action.purpose == Purpose.EDIT and (action.failed or action.denied) and action.subject
    }
    for path, action in unsuccessful.items():
        maybe_by_shell = any(other.purpose == Purpose.OTHER and basename(path) in other.script for other in actions)
        claim = next((claim for claim in _assertions(message, _EDITED) if basename(path) in claim), None)
        if claim and path not in trail.files and not maybe_by_shell:
            contradiction = Contradiction.EDIT_DENIED if action.denied else Contradiction.EDIT_FAILED
            failure = action.failure if action.failed else None
            yield FalseClaim(trail, ClaimSubject.EDIT, claim, contradiction, action.events[::-1], [path], failure)
