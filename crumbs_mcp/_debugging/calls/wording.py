"""The text of a call tree and of a function's calls."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import Any

from crumbs_core.model.bundle import Bundle
from crumbs_core.model.calls import TracedFunction
from crumbs_mcp._debugging.calls.absence import Absence, runs_without_calls
from crumbs_mcp._debugging.calls.function_calls import Branch, CallDetail, CallException, FunctionCalls
from crumbs_mcp._debugging.calls.names import FunctionName
from crumbs_mcp._debugging.calls.traced_run import TracedRun, result_of, yields_of
from crumbs_mcp._debugging.calls.tree import CallNode
from crumbs_mcp._render import phrases
from crumbs_mcp._render.labels import label, reply, thrown
from crumbs_mcp._render.quoting import literal, name, quote, value
from crumbs_mcp._runs.values import ABSENT

_INDENT = "  "
_MAX_INDENT = 30
_BRIEF_VALUE, _BRIEF_MESSAGE, _FULL_VALUE = 40, 100, 160
"""The characters of a result in the tree, of an exception's message there, and of a value in a function's calls."""
_ROOM_FOR_A_CUT = 12
_RESULTS_IN_TREE = 2
_CATCHES_SHOWN = 2
_NAMES_IN_CHAIN = 2
_RANGES_SHOWN = 20
_CANDIDATES_SHOWN = 8
_BRANCH_WORDS = {"then": "true", "else": "false", "loop": "looped", "case": "matched", "except": "caught"}
_EXCERPT = "This is an excerpt: the export holds only the calls that its suspects rest on."

ABSENCE = {
    Absence.UNREADABLE: "Its trace is missing, was changed or cannot be read. `crumbs verify` checks the store.",
    Absence.EXCERPT: "It came in an export, which holds only the calls that suspects rest on. The sender has the rest.",
    Absence.NOT_KEPT: (
        "Its code was traced, but the calls were not kept: a busy process keeps those of only some passing runs, and "
        "an export may leave them out. Run this request or test again by itself, with `crumbs run -- COMMAND`."
    ),
    Absence.IMPORTED: "It was imported from a file, which has none. Reproduce the run with `crumbs run -- COMMAND`.",
    Absence.UNFINISHED: "Its operation has not finished, and calls are stored when it does.",
    Absence.NOT_TRACED: (
        "Calls are recorded for the project's own functions within a request, task, test or `crumbs.bundle` block. "
        "That needs `crumbs run -- COMMAND` on Python 3.11 or later, with `trace_code` on (CRUMBS_TRACE_CODE is not 0)."
    ),
}


def omissions(bundle: Bundle, runs: Sequence[TracedRun]) -> list[str]:
    """Return a sentence for each way in which the traces are not whole."""
    notes = [_EXCERPT] if any(run.trace.excerpt for run in runs) else []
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


def _missing(is_excerpt: bool) -> str:
    return "not exported" if is_excerpt else "only counted"


def ambiguous(given: str, candidates: Sequence[TracedFunction]) -> str:
    return f"{quote(given, 60)} names {len(candidates)} functions. Give one of: {_candidates(candidates)}."


def unknown(given: str, candidates: Sequence[TracedFunction], omitted: Sequence[str]) -> str:
    hint = f"Did you mean: {_candidates(candidates)}?" if candidates else "Leave the function out to see the call tree."
    why = ["Only the project's own functions are traced.", *omitted]
    return " ".join([f"This bundle has no call of {quote(given, 60)}.", *why, hint])


def _candidates(functions: Sequence[TracedFunction]) -> str:
    texts = (f"{name(one.function)} ({name(one.file)}:{one.line})" for one in functions)
    return phrases.listed(texts, _CANDIDATES_SHOWN)


class TreeText:
    """Words any selection of a tree's nodes. The callers that it lacks are named in passing, as `in a > b:`."""

    def __init__(self, nodes: Sequence[CallNode], suspects: Collection[FunctionName]) -> None:
        self._nodes = nodes
        self._suspects = suspects
        self._files_with = Counter(one.function for one in {FunctionName.of(node.function) for node in nodes})

    def next_step(self, short_id: str, first: CallNode) -> str:
        """Suggest the function of the highest rank, if an exception or a suspicion put it there."""
        if first.began_failure or FunctionName.of(first.function) in self._suspects:
            return f"Next: {phrases.call('get_calls', id=short_id, function=self._name_to_ask(first))}"
        return "Give a name as function to get its arguments, lines and branches."

    def _name_to_ask(self, node: CallNode) -> str:
        """Return the function's name, with its file if another file has a function of that name."""
        function = node.function
        return f"{function.file}:{function.function}" if self._files_with[function.function] > 1 else function.function

    def lines(self, shown: Collection[CallNode]) -> Iterator[str]:
        on_the_way = set(shown)
        for node in reversed(self._nodes):
            if node in on_the_way and node.parent:
                on_the_way.add(node.parent)
        for run, nodes in groupby((node for node in self._nodes if node in on_the_way), lambda node: node.run):
            yield run_heading(run)
            yield from self._run_lines(list(nodes), set(shown), on_the_way)

    def _run_lines(self, nodes: list[CallNode], shown: set[CallNode], on_the_way: set[CallNode]) -> Iterator[str]:
        levels: dict[CallNode | None, int] = {None: 0}
        chain: list[CallNode] = []
        mentioned: set[int] = set()
        for node in nodes:
            children = [child for child in node.children.values() if child in on_the_way]
            levels[node] = levels[node.parent] if chain else levels[node.parent] + 1
            indent = _INDENT * min(levels[node], _MAX_INDENT)
            if node in shown:
                hidden = node.calls_below - sum(len(child.calls) + child.calls_below for child in children)
                counted = 0 if node.function_number in mentioned else node.run.only_counted(node.function_number)
                mentioned.add(node.function_number)
                yield indent + self._node_line(node, hidden, counted)
                continue
            chain.append(node)
            if len(children) > 1 or children[0] in shown:
                names = [name(self._name_to_ask(link)) for link in chain[-_NAMES_IN_CHAIN:]]
                yield f"{indent}in {'… > ' if len(chain) > len(names) else ''}{' > '.join(names)}:"
                chain = []

    def _node_line(self, node: CallNode, hidden: int, only_counted: int) -> str:
        words = [name(self._name_to_ask(node)), *node_words(node)]
        if hidden:
            words.append(f"(+{hidden})")
        if only_counted:
            words.append(f"[{phrases.count(only_counted, 'call')} {_missing(node.run.trace.excerpt)}]")
        if FunctionName.of(node.function) in self._suspects:
            words.append("<- suspect")
        return " ".join(words)


def run_heading(run: TracedRun) -> str:
    functions = run.trace.functions
    failed = ", failed" if run.operation.failed else ""
    operation = f"[e{run.operation.seq}] {label(run.operation)}{reply(run.operation)}{failed}"
    if run.trace.excerpt:
        return operation
    calls = phrases.count(sum(function.count for function in functions), "call")
    return f"{operation}: {calls} of {phrases.count(len(functions), 'function')}"


def node_words(node: CallNode) -> list[str]:
    """Return what follows a function's name in the tree."""
    words = []
    if len(node.calls) > 1:
        words.append(f"×{len(node.calls)}")
    if node.is_recursive:
        words.append("recursive")
    words += _node_outcome(node)
    for exception, handler in node.catches[:_CATCHES_SHOWN]:
        verb = "caught" if node.raised else "swallowed"
        caught = CallException(exception.type, exception.args, handler.line)
        words.append(f"{verb} {_exception(caught, _BRIEF_MESSAGE)}{phrases.times(handler.count)}")
    return words


def _node_outcome(node: CallNode) -> list[str]:
    if exception := node.origin_of:
        place = name(f"{node.function.file}:{exception.line}" if exception.line else node.function.file)
        return [f"raised {thrown(exception.type, _message(exception.args, _BRIEF_MESSAGE), _BRIEF_MESSAGE)} at {place}"]
    if node.raised:
        return [f"raised {name(node.raised, 60)}"]
    calls = [node.run.trace.calls[number] for number in node.calls]
    if yielded := [_brief(one) for call in calls for one in yields_of(call)]:
        return [f"yielded {_some(yielded)}"]
    results = [result_of(call) for call in calls]
    return [f"-> {_some([_brief(one) for one in results])}"] if any(one is not None for one in results) else []


def _some(values: list[str]) -> str:
    distinct = list(dict.fromkeys(values))
    return ", ".join(distinct[:_RESULTS_IN_TREE]) + (", …" if len(distinct) > _RESULTS_IN_TREE else "")


def _brief(recorded: Any) -> str:
    """An object is only named, since its first few fields would say little."""
    match recorded:
        case {"__type__": str(kind)}:
            return name(f"<{kind}>", _BRIEF_VALUE)
        case str(text) if text == f"<{text[1:-1]}>" and text[1:-1].isidentifier():
            return name(text, _BRIEF_VALUE)
        case str() | list() | dict():
            return quote(literal(recorded, _BRIEF_VALUE), _BRIEF_VALUE + _ROOM_FOR_A_CUT)
    return value(recorded)


def _message(args: Any, limit: int) -> str:
    match args:
        case None | []:
            return ""
        case [str(text)]:
            return text
        case [only]:
            return literal(only, limit)
    return literal(args, limit)


def _exception(exception: CallException, limit: int) -> str:
    at = f" at line {exception.line}" if exception.line else ""
    return thrown(exception.type, _message(exception.args, limit), limit) + at


def function_heading(found: FunctionCalls) -> str:
    function, recorded = found.function, sum(call.count for call in found.calls)
    place = name(f"{function.file}:{function.line}-{function.end_line}")
    heading = f"{name(function.function)} at {place}: {phrases.count(recorded + found.only_counted, 'call')}"
    if (paths := len({call.path for call in found.calls})) > 1:
        heading += f" on {paths} paths, the unusual first"
    return f"{heading}; {found.only_counted} {_missing(found.is_excerpt)}" if found.only_counted else heading


def counted_lines(found: FunctionCalls, most_branches: int) -> list[str]:
    """Return what is known of the calls that have no entry."""
    if not found.only_counted:
        return []
    lines = [f"All calls together ran lines {line_ranges(found.lines)}."]
    if found.branches_of_counted:
        lines += ["Calls without an entry also took:", *_branch_lines(found.branches_of_counted, most_branches)]
    return [*lines, _EXCERPT] if found.is_excerpt else lines


def call_entries(calls: Sequence[CallDetail], first_number: int, most_branches: int) -> Iterator[str]:
    """Yield the lines of each call as one text. A path is spelled out once, and so is what all calls share."""
    common = set.intersection(*(set(call.branches) for call in calls)) if calls else set()
    shared = _shared_arguments(calls)
    number_of_path: dict[tuple[object, ...], int] = {}
    for number, call in enumerate(calls, first_number):
        lines = [f"{number}. {_call_line(call, () if number == first_number else shared)}"]
        lines += [f"   caught {_exception(caught, _FULL_VALUE)}" for caught in call.caught[:_CATCHES_SHOWN]]
        if (earlier := number_of_path.setdefault(call.path, number)) != number:
            lines.append(f"   {_caller(call)}; same path as {earlier}")
        else:
            called = f"; called {phrases.listed(map(name, call.callees))}" if call.callees else ""
            lines.append(f"   {_caller(call)}; ran lines {line_ranges(call.lines)}{called}")
            branches = [one for one in call.branches if number == first_number or one.values or one not in common]
            lines += _branch_lines(branches, most_branches, common)
        yield "\n".join(lines)


def line_ranges(ranges: Sequence[tuple[int, int]]) -> str:
    texts = (str(first) if first == last else f"{first}-{last}" for first, last in ranges)
    return phrases.listed(texts, _RANGES_SHOWN) or "none"


def _shared_arguments(calls: Sequence[CallDetail]) -> set[str]:
    """Return the names of the arguments that are the same in all calls, and long enough to be worth leaving out."""
    first = calls[0].arguments if calls else {}
    shared = {key: one for key, one in first.items() if all(call.arguments.get(key, ABSENT) == one for call in calls)}
    return set(shared) if len(_named_values(shared)) > _BRIEF_MESSAGE else set()


def _call_line(call: CallDetail, left_out: Collection[str]) -> str:
    words = [_named_values({key: one for key, one in call.arguments.items() if key not in left_out})]
    if left_out:
        words.append("and the other arguments as above" if words[0] else "the same arguments")
    elif not call.arguments:
        words.append("no arguments")
    if call.yields:
        words.append(f"yielded {value(call.yields, _FULL_VALUE)}")
    if call.raised:
        words.append(f"raised {_exception(call.raised, _FULL_VALUE)}")
    else:
        words.append(f"-> {value(call.result, _FULL_VALUE)}" if call.outcome == "returned" else "did not finish")
    return " ".join(filter(None, words)) + phrases.times(call.count)


def _caller(call: CallDetail) -> str:
    cited = phrases.cite([call.event])
    if call.caller is None:
        return f"no traced caller {cited}"
    place = f"{call.caller.file}:{call.caller.line}" if call.caller.line else call.caller.file
    return f"from {name(call.caller.function or '')} at {name(place)} {cited}"


def _named_values(values: dict[str, Any]) -> str:
    """The more values there are, the shorter each one is."""
    if not values:
        return ""
    each = max(_BRIEF_VALUE, min(_FULL_VALUE, 2 * _FULL_VALUE // len(values)))
    return quote(", ".join(f"{key}={literal(one, each)}" for key, one in values.items()), 4 * _FULL_VALUE)


def _branch_lines(branches: list[Branch], most: int, common: Collection[Branch] = ()) -> list[str]:
    """Where not all fit, those that set the call apart come before those that every call took."""
    kept = set(sorted(branches, key=lambda branch: branch in common)[:most])
    lines = [f"   {branch_text(branch)}" for branch in branches if branch in kept]
    return [*lines, f"   and {len(branches) - most} more branches"] if len(branches) > most else lines


def branch_text(branch: Branch) -> str:
    values = f", with {_named_values(branch.values)}" if branch.values else ""
    return f"line {branch.line}: {quote(branch.condition)} {_BRANCH_WORDS[branch.kind]}{values}"
