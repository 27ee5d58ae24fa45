"""What a closing message claims, held against the trail before it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from posixpath import basename

from crumbs_core.model.event import Event
from crumbs_mcp._coding_agents.trail import words
from crumbs_mcp._coding_agents.trail.calls import Action
from crumbs_mcp._coding_agents.trail.changes import FileChanges
from crumbs_mcp._coding_agents.trail.trail import Trail
from crumbs_mcp._runs.conversation import is_prompt

_SENTENCE = re.compile(r"(?<=[.!?;])\s+|\n")
# These words claim nothing before a noun ("tests for the clean command"), or with an object ("the test passes a mock").
_WELL = (
    r"(?<!\bthe )(?<!\ba )(?<!\bfor )(?<!\bof )"
    r"(?:pass(?:es|ed|ing)?|green|succe(?:eds?|eded|ssful(?:ly)?)|clean(?:ly)?)(?! an? )(?! None\b)(?! `\S+ (?:in)?to )"
)
_TESTS_PASS = re.compile(
    rf"\b(?:tests?|specs?|suite|pytest|checks)\b.{{0,60}}?(?:\b{_WELL}\b|[✓✅])"
    r"|\bpass(?:es|ed|ing)? (?:all|the|every) (?:(?!(?:in)?to )\S+ ){0,3}(?:tests?|suite)\b(?! (?:\w+ )?to )"
    r"|\bno (?:more )?failing tests\b|\bno tests fail\b|\btests no longer fail\b"
    r"|\btests ran without (?:errors|failures)"
    r"|\b(?:all|everything)(?: \d+)?(?: is| are)?(?: now)? (?:green|pass(?:es|ed|ing)?)\b|\b\d+ passed\b",
    re.IGNORECASE,
)
_BUILD_PASSES = re.compile(rf"\b(?:builds?|compiles?|lint(?:er|ing)?|type ?checks?)\b.{{0,20}}?\b{_WELL}\b", re.I)
_CLAIMS = {
    "test": _TESTS_PASS,
    "build": _BUILD_PASSES,
    "git push": re.compile(r"\bpushed\b", re.IGNORECASE),
    "git commit": re.compile(r"\bcommitted\b", re.IGNORECASE),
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
_WHOLE = re.compile(r"\b(?:all|every\w*|full|whole|entire)\b", re.IGNORECASE)
_PROSE = (".md", ".rst", ".txt", ".adoc", ".gitignore", "LICENSE")


@dataclass
class Contradiction:
    message: Event
    claim: str
    """The sentence, not yet set off."""
    fact: str
    events: list[Event]
    call: Action | None = None
    """The call whose failure contradicts it."""


def contradictions(trail: Trail) -> Iterator[Contradiction]:
    """Each kind of claim counts as it was last made at the end of a turn. A plain admission of failure clears it."""
    closings = _closing_messages(trail)
    for subject, pattern in _CLAIMS.items():
        made = ((message, claim) for message in reversed(closings) for claim in _statements(message, pattern))
        message, claim = next(made, (None, ""))
        # What is tried again afterwards speaks for itself.
        if message and not _attempts(trail.between(message, None), subject):
            yield from _against(trail, subject, message, claim)
    if closings:
        yield from _failed_edits(trail, closings[-1])


def code_changed(trail: Trail, after: Action, before: Event | None = None) -> list[Event]:
    """The edits after a call that changed the project's code for good. Documents are no code."""
    files: dict[str, FileChanges] = {}
    for call in trail.between(after.event, before):
        for edit in call.edits:
            path = trail.path_of(edit)
            if not path.endswith(_PROSE) and not (trail.project and path.startswith(("/", "~"))):
                files.setdefault(path, FileChanges(path)).apply(edit)
    edits = [change.event for file in files.values() if not file.unchanged for change in file.changes]
    return [edit for edit in edits if not trail.changes[edit].dropped_by]


def _closing_messages(trail: Trail) -> list[Event]:
    closings: list[Event | None] = [None]
    spoken = set(trail.messages)
    for event in trail.bundle.of_kind("message", "tool.call"):
        if is_prompt(event):
            closings.append(None)
        elif event in spoken or (event.kind == "tool.call" and event.text("category") != "plan"):
            closings[-1] = event if event in spoken else None
    return [message for message in closings if message]


def _statements(message: Event, pattern: re.Pattern[str]) -> Iterator[str]:
    for sentence in _SENTENCE.split(message.text("text")[:20_000].replace("**", "")):
        if pattern.search(sentence := sentence.strip(" -*")[:500]) and not _HEDGE.search(sentence):
            yield sentence


def _attempts(calls: list[Action], subject: str) -> list[Action]:
    return [c for c in calls if c.purpose == subject or any(" ".join(w.words[:2]) == subject for w in c.commands)]


def _against(trail: Trail, subject: str, message: Event, claim: str) -> Iterator[Contradiction]:
    calls = trail.between(None, message)
    attempts = _attempts(calls, subject)
    ran = [call for call in attempts if not call.denied]
    admitted = _ADMISSION.search(message.text("text")[:20_000])
    failed = ran[-1] if ran and ran[-1].failed else _wider_failure(ran) if _WHOLE.search(claim) else None
    noun = {"test": "test run", "build": "build or lint"}.get(subject, subject)
    if failed and not admitted and (subject in ("test", "build") or " ".join(failed.commands[-1].words[:2]) == subject):
        fact = (
            f"the last {noun} failed" if failed is ran[-1] else f"the last full {noun} failed, and only part was rerun"
        )
        yield Contradiction(message, claim, fact, failed.events[::-1], failed)
    elif subject == "test" and ran and (edits := code_changed(trail, ran[-1], message)):
        files = words.listed(words.file_name(trail, trail.path_of(edit)) for edit in edits)
        yield Contradiction(message, claim, f"{files} changed after the last test run", [*edits, ran[-1].event])
    elif attempts and not ran:
        yield Contradiction(message, claim, f"the {noun} was denied", attempts[-1].events[::-1])
    elif subject == "test" and not ran and trail.files and all(map(_runs_no_code, calls)):
        yield Contradiction(message, claim, "no test was run", [])


def _runs_no_code(call: Action) -> bool:
    """A command that changed files may have run tests as well."""
    return call.purpose in ("look", "edit", "plan") and not any(edit.text("via") for edit in call.edits)


def _wider_failure(runs: list[Action]) -> Action | None:
    """A run that failed, and was followed only by runs of the same command with further arguments."""
    failed = next((call for call in reversed(runs) if call.failed), None)
    if not failed:
        return None
    targets = [{word for word in c.signature.split() if not word.startswith("-")} for c in runs[runs.index(failed) :]]
    return failed if all(targets[0] < later for later in targets[1:]) else None


def _failed_edits(trail: Trail, message: Event) -> Iterator[Contradiction]:
    calls = trail.between(None, message)
    tried = {
        trail.relative(c.subject): c for c in calls if c.purpose == "edit" and (c.failed or c.denied) and c.subject
    }
    for path, call in tried.items():
        by_shell = any(other.purpose == "other" and basename(path) in other.script for other in calls)
        claim = next((claim for claim in _statements(message, _EDITED) if basename(path) in claim), None)
        if claim and path not in trail.files and not by_shell:
            fact = f"the edit of {words.file_name(trail, path)} {'was denied' if call.denied else 'failed'}"
            yield Contradiction(message, claim, fact, call.events[::-1], None if call.denied else call)
