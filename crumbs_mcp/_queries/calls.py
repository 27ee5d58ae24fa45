"""What the application's own code did: the folded call tree, or one function's calls."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from crumbs_core.errors import CrumbsError
from crumbs_core.model.bundle import Bundle
from crumbs_core.model.calls import TracedFunction
from crumbs_mcp._debugging.calls import wording
from crumbs_mcp._debugging.calls.absence import why_absent
from crumbs_mcp._debugging.calls.function_calls import CallDetail, function_calls
from crumbs_mcp._debugging.calls.names import FunctionName, matching, similar
from crumbs_mcp._debugging.calls.traced_run import TracedRun, functions_of, load_runs
from crumbs_mcp._debugging.calls.tree import CallNode, fold, ranked
from crumbs_mcp._debugging.calls.wording import function_text
from crumbs_mcp._debugging.calls.wording.tree_text import TreeText
from crumbs_mcp._queries.arguments import BundleId, Cursor, MaxTokens, bad_cursor, text_argument
from crumbs_mcp._queries.declaration import Argument, question
from crumbs_mcp._queries.summary import summarise
from crumbs_mcp._render import phrases
from crumbs_mcp._render.budget import DEFAULT_TOKENS, Budget
from crumbs_mcp._source import Source

_TOKENS_PER_TREE_LINE = 30
"""A line takes about half of this. A tree that filled the budget would be a dump and no outline."""
_TOKENS_PER_BRANCH = 125
_MIN_TOKENS_PER_CALL = 15
_MAX_CURSOR_DIGITS = 9
_SHARE_OF_A_HEADING = 0.25


@dataclass(frozen=True)
class TreeRow:
    """`count` calls of a function, made by the nearest earlier row of less `depth`, in the operation `event`."""

    event: int
    depth: int
    file: str
    function: str
    line: int
    count: int
    """It is 0 if the calls were only counted."""
    raised: str | None
    caught: list[str]


@dataclass(frozen=True)
class Calls:
    """`tree` is the folded tree or, given a function, `calls` are its calls. Both are whole, whatever `text` holds."""

    text: str
    id: str
    cursor: str | None = None
    tree: list[TreeRow] = field(default_factory=list)
    calls: list[CallDetail] = field(default_factory=list)

    def __str__(self) -> str:
        return self.text


@question(
    """Print a bundle's folded call tree, or one function's calls.

    FUNCTION is a qualified name such as Cart.total, a bare name, FILE:FUNCTION or FILE:LINE.
    """
)
def get_calls(
    source: Source,
    id: BundleId = "latest",
    function: Annotated[str | None, Argument()] = None,
    *,
    cursor: Cursor = None,
    max_tokens: MaxTokens = DEFAULT_TOKENS,
) -> Calls:
    """What the project's code did: the folded call tree or, with function (name or file:name), its calls'
    arguments, results, lines and branches."""
    budget = Budget.of(max_tokens)
    function = text_argument(function and function.strip(), "function")
    bundle = source.bundle(id)
    runs = load_runs(source, bundle)
    if not functions_of(runs):
        text = f"Bundle {source.short(bundle.id)} has no calls. {wording.ABSENCE[why_absent(bundle, runs)]}"
        return Calls(budget.clip(text), bundle.id)
    pager = _Pager(budget, source.short(bundle.id), function, cursor)
    if function:
        return _function_calls(bundle, runs, _named(function, bundle, runs), pager)
    suspects = [FunctionName(one.file, one.function) for one in summarise(source, bundle.id).suspects]
    return _tree(bundle, runs, suspects, pager)


@dataclass(frozen=True)
class _Pager:
    """A cursor is the number of items that earlier pages have shown."""

    budget: Budget
    short_id: str
    function: str | None
    cursor: str | None

    def start(self, total: int) -> int:
        text = (self.cursor or "").strip()
        if not text:
            return 0
        if not (text.isdecimal() and len(text) <= _MAX_CURSOR_DIGITS and int(text) < total):
            raise bad_cursor(text)
        return int(text)

    def page(self, total: int, most: int, body: Callable[[int], list[str]]) -> tuple[str, str | None]:
        """Return the text with as many items as fit, and the next cursor. A first item that is too long is cut."""
        start = self.start(total)

        def footer(count: int) -> str:
            if start + count >= total:
                return ""
            more = phrases.call("get_calls", id=self.short_id, function=self.function, cursor=str(start + count))
            return f"\n{total - start - count} more: {more}"

        count = self.budget.most(min(most, total - start), lambda count: "\n".join(body(count)) + footer(count)) or 1
        text = self.budget.clip("\n".join(body(count)), ending=footer(count))
        return text, str(start + count) if start + count < total else None


def _named(given: str, bundle: Bundle, runs: Sequence[TracedRun]) -> TracedFunction:
    functions = functions_of(runs)
    found = matching(given, functions)
    if not found:
        raise CrumbsError(wording.unknown(given, similar(given, functions), wording.omissions(bundle, runs)))
    if len(found) > 1:
        raise CrumbsError(wording.ambiguous(given, found))
    return found[0]


def _tree(bundle: Bundle, runs: Sequence[TracedRun], suspects: list[FunctionName], pager: _Pager) -> Calls:
    nodes = [node for run in runs for node in fold(run)]
    waiting = ranked(nodes, suspects)[pager.start(len(nodes)) :]
    tree = TreeText(nodes, suspects)
    heading = tree.heading(pager.short_id)
    notes = [*wording.omissions(bundle, runs), tree.next_step(pager.short_id, waiting[0])]
    most = pager.budget.tokens // _TOKENS_PER_TREE_LINE
    text, cursor = pager.page(len(nodes), most, lambda count: [heading, *tree.lines(waiting[:count]), *notes])
    return Calls(text, bundle.id, cursor, tree=[_row(node) for node in nodes])


def _row(node: CallNode) -> TreeRow:
    return TreeRow(
        event=node.run.operation.seq,
        depth=node.depth,
        file=node.function.file,
        function=node.function.function,
        line=node.function.line,
        count=len(node.calls),
        raised=node.raised,
        caught=[catch.exception.type for catch in node.catches],
    )


def _function_calls(bundle: Bundle, runs: Sequence[TracedRun], function: TracedFunction, pager: _Pager) -> Calls:
    found, budget = function_calls(runs, function), pager.budget
    start, most = pager.start(len(found.calls)), budget.tokens // _MIN_TOKENS_PER_CALL
    most_branches = budget.tokens // _TOKENS_PER_BRANCH
    heading = budget.share(_SHARE_OF_A_HEADING).clip(function_text.function_heading(found))
    entries = list(function_text.call_entries(found.calls[start : start + most], start + 1, most_branches))
    counted = [] if start else function_text.counted_lines(found, most_branches)
    text, cursor = pager.page(len(found.calls), most, lambda count: [heading, *entries[:count], *counted])
    return Calls(text, bundle.id, cursor, calls=found.calls)
