"""The words for a failure's standing, and for how two runs ended."""

from crumbs_core.model.origin import NO_ENVIRONMENT
from crumbs_mcp._debugging.standing.outcomes import Outcome
from crumbs_mcp._debugging.standing.replies import ReplyChange
from crumbs_mcp._debugging.standing.standing import History, Standing, State
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import name, quote, shown

_DAY = len("2026-03-02")
_IN_ROW: dict[State, str] = {
    "open": "not passed since",
    "changed": "code changed, not passed since",
    "fixed": "seems fixed: passed since on changed code",
    "passed": "passed since",
    "flaky": "passed since on the same code",
    "back": "passed since, then failed again",
}


def row_text(standing: Standing, shown: int | None = None) -> str:
    """Return the standing for a row of a list, which shows the count of repeats that match its filter."""
    in_all = "" if shown in (None, standing.count) else f"{standing.count} in all"
    state = _IN_ROW[standing.state] + (f" (passed {rerun_in(standing.passed_in)})" if standing.passed_in else "")
    return ", ".join(filter(None, [(in_all + since_and_people(standing)).strip(), state]))


def rerun_in(environment: str) -> str:
    """Say where a rerun took place, for a failure of another environment."""
    return (
        "in a rerun with no environment" if environment == NO_ENVIRONMENT else f"in a rerun in {name(environment, 40)}"
    )


def since_and_people(history: History) -> str:
    """Return ` since commit 1a2b3c4 for 3 people`, or as much of it as is known."""
    if history.first_commit:
        start = f"commit {name(history.first_commit, 12)}"
    elif history.first_release:
        start = f"release {name(history.first_release, 40)}"
    else:
        start = ""
    if history.count == 1:
        return f" at {start}" if start else ""
    people = f" for {phrases.count(history.people, 'person', 'people')}" if history.people else ""
    return f" since {start or name(history.first_seen[:_DAY])}{people}"


def outcome_text(outcome: Outcome) -> str:
    """Return `500 «KeyError: 'rate'» at tax.py:7 in rate`, or as much of it as there is."""
    text = outcome.ending
    if outcome.location:
        text += f" to {quote(outcome.location, 120)}" + (", which looks like a login page" if outcome.to_login else "")
    if outcome.error:
        text += f" {quote(outcome.error, 200)}"
    if outcome.file:
        text += f" at {name(f'{outcome.file}:{outcome.line}')} in {name(outcome.function, 60)}"
    return text


def change_text(change: ReplyChange, between: str) -> str:
    """Return `«body.total: 120 -> 102»`, with `between` between the two values."""
    return quote(f"{change.place[:100]}: {shown(change.before, 100)} {between} {shown(change.after, 100)}", 400)


def version_text(version: list[str]) -> str:
    """Return `commit 1a2b3c4 with uncommitted changes` or the like."""
    commit, dirty, release = version
    parts = [release and f"release {name(release, 40)}", commit and f"commit {name(commit[:7])}"]
    return ", ".join(filter(None, parts)) + (" with uncommitted changes" if dirty else "")
