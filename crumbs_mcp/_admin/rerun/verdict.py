"""Says whether a rerun shows a fix, the same as before, or something different."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from crumbs_core.model.kinds import Http
from crumbs_core.model.naming import message_shape
from crumbs_core.model.repeats import has_passed, version_of, versions_differ
from crumbs_mcp._admin.rerun.checkout_files import CheckoutFiles
from crumbs_mcp._debugging.standing.outcomes import Outcome, outcome_of
from crumbs_mcp._debugging.standing.replies import ReplyChanges, compare_replies
from crumbs_mcp._debugging.standing.wording import change_text, outcome_text
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import name
from crumbs_mcp._runs.run import Run

_CHANGES_SHOWN = 8


@dataclass(frozen=True)
class Verdict:
    word: Literal["fixed", "same", "different"]
    reason: str
    exit_status: int
    passed: bool
    before: str
    after: str
    differences: list[str]


def judge(old: Run, new: Run, *, same_code: bool, usual_redirect: bool = False, same_key: bool = False) -> Verdict:
    """`usual_redirect` says that it is the route's job to redirect, and `same_key` that one store masked both runs."""
    before, after = outcome_of(old), outcome_of(new)
    passed = has_passed(new.operation) or (usual_redirect and not after.to_login)
    replies = ReplyChanges()
    comparable = before.ending == after.ending and (not before.failed or _says_more_than_error_page(old, new))
    if comparable and isinstance(old.operation, Http) and isinstance(new.operation, Http):
        replies = compare_replies(old.operation, new.operation, same_key=same_key)

    def verdict(word: Literal["fixed", "same", "different"], reason: str, status: int) -> Verdict:
        return Verdict(word, reason, status, passed, outcome_text(before), outcome_text(after), list(_lines(replies)))

    if old.failed and passed:
        if _was_hidden_from_client(old) and new.operation.kind != old.operation.kind:
            passed = False
            return verdict("same", "it failed after its reply, so only a recorded server can show a fix", 1)
        if same_code:
            reason = "it passes now, but on the same code: it is flaky, or its data, settings or packages changed"
            return verdict("different", reason, 0)
        if _has_same_files(old, new):
            reason = "it passes now, but no source file has changed since: it is flaky, unless older code was running"
            return verdict("different", reason, 0)
        return verdict("fixed", "it passes now", 0)
    if old.failed and new.failed:
        if _fail_alike(before, after) and not replies.changes:
            return verdict("same", "it still fails", 1)
        return verdict("different", "it still fails, but in another way", 1)
    if old.failed:
        return verdict("different", f"it does not fail, but {_why_no_pass(new, after)}, which is no pass", 1)
    if (before.ending, before.failed) == (after.ending, after.failed) and not replies.changes:
        return verdict("same", _as_before(old, replies), 1)
    if new.failed:
        return verdict("different", "it FAILS now, which it did not", 1)
    was_success = 200 <= (Http.status_code.of(old.operation) or 0) < 300
    status = 0 if was_success or (passed and isinstance(new.operation, Http)) else 1
    if not passed and has_passed(old.operation):
        return verdict("different", f"now {_why_no_pass(new, after)}", status)
    what = "reply" if isinstance(new.operation, Http) else "outcome"
    return verdict("different", f"the {what} has changed; check that it is the right one now", status)


def ran_same_code(old: Run, new: Run) -> bool:
    """Whether both runs are known to have been started on the same code."""
    return versions_differ(version_of(old.operation), version_of(new.operation)) is False


def _has_same_files(old: Run, new: Run) -> bool:
    """Without git or a release, only the times of the files tell whether anything was edited."""
    before, after = old.operation, new.operation
    if version_of(before) or (before.kind, before.host) != (after.kind, after.host):
        return False
    return CheckoutFiles(old).are_older_than(old.bundle.overview.started)


def _was_hidden_from_client(old: Run) -> bool:
    return (Http.status_code.of(old.operation) or 500) < 500 and not outcome_of(old).ending.endswith("cut off")


def _says_more_than_error_page(old: Run, new: Run) -> bool:
    """Where an exception is missing, an error in JSON can stand in for it. A page would differ in any line of code."""
    both_traced = outcome_of(old).file and outcome_of(new).file
    return not both_traced and all(isinstance(run.response_body, dict) for run in (old, new))


def _fail_alike(before: Outcome, after: Outcome) -> bool:
    """An edit moves lines, and a client sees no exception, so neither counts."""
    if before.ending != after.ending:
        return False
    if before.file and after.file and (before.file, before.function) != (after.file, after.function):
        return False
    if not (before.error and after.error) or bool(before.file) != bool(after.file):
        return True
    # In a test's assertion the numbers are the result. Elsewhere they are mostly ids.
    if before.error.startswith("AssertionError") and "0x" not in before.error:
        return before.error == after.error
    return message_shape(before.error.replace("0x", " ")) == message_shape(after.error.replace("0x", " "))


def _why_no_pass(new: Run, after: Outcome) -> str:
    if new.refused:
        return "it is refused"
    if isinstance(new.operation, Http):
        return "it is sent to log in" if after.to_login else "it is redirected" if after.location else "it has no body"
    return f"it is {after.ending}"


def _as_before(old: Run, replies: ReplyChanges) -> str:
    if not isinstance(old.operation, Http):
        return "it ends as it did"
    return "the reply has not changed" + (", as far as it was recorded" if replies.in_part else "")


def _lines(replies: ReplyChanges) -> Iterator[str]:
    yield from (change_text(change, "->") for change in replies.changes[:_CHANGES_SHOWN])
    if len(replies.changes) > _CHANGES_SHOWN:
        yield f"and {len(replies.changes) - _CHANGES_SHOWN} more"
    if replies.ignored:
        places = phrases.listed((name(place, 60) for place in replies.ignored), 6)
        yield f"Not counted, as ids, times or masked values: {places}"
