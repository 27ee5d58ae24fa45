"""The sentences for a coding run's findings, and the phrases for its actions and files."""

import re
from collections.abc import Iterable, Iterator

from crumbs_mcp._coding_agents.trail.actions import Action, ActionFailure
from crumbs_mcp._coding_agents.trail.claims import ClaimSubject, Contradiction, FalseClaim
from crumbs_mcp._coding_agents.trail.commands import CHECKS
from crumbs_mcp._coding_agents.trail.detect_coding_run import TestsLeftFailing, TurnFailure
from crumbs_mcp._coding_agents.trail.trail import Trail
from crumbs_mcp._render import phrases
from crumbs_mcp._render.page import Page, wording
from crumbs_mcp._render.quoting import name, quote

_SCRIPT_NOISE = re.compile(r"\A(?:cd \S+ && |set -\w+\n)+| 2>&1")
_SUBJECTS = {ClaimSubject.TEST: "test run", ClaimSubject.BUILD: "build or lint"}
_CONTRADICTIONS = {
    Contradiction.FAILED: "the last {subject} failed",
    Contradiction.PARTLY_RERUN: "the last full {subject} failed, and only part was rerun",
    Contradiction.CODE_CHANGED: "{files} changed after the last test run",
    Contradiction.DENIED: "the {subject} was denied",
    Contradiction.NEVER_RUN: "no test was run",
    Contradiction.EDIT_FAILED: "the edit of {files} failed",
    Contradiction.EDIT_DENIED: "the edit of {files} was denied",
}


@wording.register
def _failed_turn(facts: TurnFailure, page: Page) -> Iterator[str]:
    yield f"The last turn failed: {quote_prose(facts.reason or 'no reason given', 240)}"


@wording.register
def _false_claim(facts: FalseClaim, page: Page) -> Iterator[str]:
    trail = facts.trail
    subject, files = _SUBJECTS.get(facts.subject, facts.subject), file_names(trail, facts.files)
    contradiction = _CONTRADICTIONS[facts.contradiction].format(subject=subject, files=files)
    yield f"The closing message claims {quote_prose(facts.claim, 120)}, but {contradiction}"
    if facts.failure:
        yield describe_failure(trail, facts.failure, 160, 240)


@wording.register
def _tests_left_failing(facts: TestsLeftFailing, page: Page) -> Iterator[str]:
    since = ", and code changed after it without another" if facts.code_changed_since else ""
    yield f"The last test run failed{since}: {describe_failure(facts.trail, facts.failure, 160, 240)}"


def quote_prose(text: str, limit: int) -> str:
    """Quote a text without its line breaks and Markdown emphasis."""
    return quote(" ".join(text[: limit * 4].replace("**", "").split()), limit)


def describe_action(trail: Trail, action: Action, limit: int = 80) -> str:
    """Return the command, or the tool and its subject."""
    if action.script and action.purpose in CHECKS:
        return quote(_without_project(trail, action.signature), limit)
    if action.script:
        return quote_prose(_without_project(trail, _SCRIPT_NOISE.sub("", action.script[:2000])), limit)
    tool, subject = name(action.event.name, 40), _without_project(trail, action.subject)
    return f"{tool} {name(subject, limit)}" if subject else tool


def describe_error(trail: Trail, failure: ActionFailure, limit: int = 140) -> str:
    parts = []
    if failure.exit_code:
        parts.append(f"exit {failure.exit_code:.0f}")
    if failure.error:
        parts.append(quote_prose(_without_project(trail, failure.error), limit))
    return " ".join(parts) or "no output"


def describe_failure(trail: Trail, failure: ActionFailure, action_limit: int = 80, error_limit: int = 140) -> str:
    return f"{describe_action(trail, failure.action, action_limit)} -> {describe_error(trail, failure, error_limit)}"


def file_name(trail: Trail, path: str) -> str:
    """Return as much of a path's end as tells it from the other files that the run edited."""
    relative = trail.relative(path)
    parts = relative.split("/")
    others = [f"/{other}" for other in trail.files if other != relative]
    for start in reversed(range(len(parts))):
        end = "/".join(parts[start:])
        if not any(other.endswith(f"/{end}") for other in others):
            return name(end, 80)
    return name(path, 80)


def file_names(trail: Trail, paths: Iterable[str], most: int = 4) -> str:
    return phrases.listed((file_name(trail, path) for path in paths), most)


def _without_project(trail: Trail, text: str) -> str:
    return text.replace(f"{trail.project}/", "") if trail.project else text
