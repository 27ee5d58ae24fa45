"""What the replies say of missing calls, of names and of exceptions."""

from collections.abc import Sequence
from typing import Any

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.calls import TracedFunction
from crumbs_mcp._debugging.calls.absence import Absence, runs_without_calls
from crumbs_mcp._debugging.calls.function_calls import CallException
from crumbs_mcp._debugging.calls.traced_run import TracedRun
from crumbs_mcp._render import phrases
from crumbs_mcp._render.labels import thrown
from crumbs_mcp._render.quoting import literal, name, quote

BRIEF_VALUE, BRIEF_MESSAGE = 40, 100
"""The characters of a result in the tree, and of an exception's message there."""
CATCHES_SHOWN = 2
_CANDIDATES_SHOWN = 8

EXCERPT = "This is an excerpt: the export holds only the calls that its suspects rest on."

ABSENCE = {
    Absence.UNREADABLE: "Its trace is missing, was changed or cannot be read. `crumbs verify` checks the store.",
    Absence.EXCERPT: "It came in an export, which holds only the calls that suspects rest on. The sender has the rest.",
    Absence.NOT_KEPT: (
        "Its code was traced, but the calls were not kept: a busy process keeps those of only some passing runs, and "
        "an export may leave them out. Run this request or test again by itself, with `crumbs run -- COMMAND`. "
        "In Node, only a test that fails keeps them."
    ),
    Absence.IMPORTED: "It was imported from a file, which has none. Reproduce the run with `crumbs run -- COMMAND`.",
    Absence.UNFINISHED: "Its operation has not finished, and calls are stored when it does.",
    Absence.NOT_TRACED: (
        "Either none of the project's own functions ran within a request, task, test, script or `crumbs.bundle` block, "
        "or they were not traced. Code in site-packages is traced only if `in_app_include` names it. "
        "Tracing needs `crumbs run -- COMMAND` on Python 3.11 or later, or a Node test without coverage of its own, "
        "with `trace_code` on (CRUMBS_TRACE_CODE is not 0)."
    ),
}


def omissions(bundle: Bundle, runs: Sequence[TracedRun]) -> list[str]:
    """Return a sentence for each way in which the traces are not whole."""
    notes = [EXCERPT] if any(run.trace.excerpt for run in runs) else []
    if any(run.trace.only_counted for run in runs):
        notes.append("This comes from coverage, which has the lines and branches that ran, but no order or values.")
    left_out = [run.trace.left_out for run in runs]
    counts = [
        phrases.count(total, *nouns)
        for total, nouns in (
            (sum(one.calls for one in left_out), ["call"]),
            (sum(one.branches for one in left_out), ["branch", "branches"]),
            (sum(one.exceptions for one in left_out), ["exception"]),
        )
        if total
    ]
    if counts:
        notes.append(f"The recorder's limit left out the details of {', '.join(counts)}.")
    if seqs := runs_without_calls(bundle):
        notes.append(f"The calls of {phrases.count(len(seqs), 'more run')} were not kept {phrases.cite(seqs)}.")
    return notes


def ambiguous(given: str, candidates: Sequence[TracedFunction]) -> str:
    return f"{quote(given, 60)} names {len(candidates)} functions. Give one of: {_candidates(candidates)}."


def unknown(given: str, candidates: Sequence[TracedFunction], omitted: Sequence[str]) -> str:
    hint = f"Did you mean: {_candidates(candidates)}?" if candidates else "Leave the function out to see the call tree."
    why = ["Only the project's own functions are traced.", *omitted]
    return " ".join([f"This bundle has no call of {quote(given, 60)}.", *why, hint])


def _candidates(functions: Sequence[TracedFunction]) -> str:
    texts = (f"{name(one.function)} ({name(one.file)}:{one.line})" for one in functions)
    return phrases.listed(texts, _CANDIDATES_SHOWN)


def message_text(args: Any, limit: int) -> str:
    match args:
        case None | []:
            return ""
        case [str(text)]:
            return text
        case [only]:
            return literal(only, limit)
    return literal(args, limit)


def exception_text(exception: CallException, limit: int) -> str:
    at = f" at line {exception.line}" if exception.line else ""
    return thrown(exception.type, message_text(exception.args, limit), limit) + at
