"""The text of a call tree."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import Any

from crumbs_mcp._debugging.calls.function_calls import CallException
from crumbs_mcp._debugging.calls.names import FunctionName
from crumbs_mcp._debugging.calls.traced_run import TracedRun, result_of, yields_of
from crumbs_mcp._debugging.calls.tree import CallNode
from crumbs_mcp._debugging.calls.wording import BRIEF_MESSAGE, BRIEF_VALUE, CATCHES_SHOWN, exception_text, message_text
from crumbs_mcp._render import phrases
from crumbs_mcp._render.labels import label, reply, thrown
from crumbs_mcp._render.quoting import literal, name, quote, value

_LEGEND = "×N: repeated. (+N): calls inside that are not shown."
_LEGEND_OF_COUNTS = "[of N]: the function's calls in the whole run."

_INDENT = "  "
_MAX_INDENT = 30
_ROOM_FOR_A_CUT = 12
_RESULTS_IN_TREE = 2
_NAMES_IN_CHAIN = 2


class TreeText:
    """Words any selection of a tree's nodes. The callers that it lacks are named in passing, as `in a > b:`."""

    def __init__(self, nodes: Sequence[CallNode], suspects: Collection[FunctionName]) -> None:
        self._nodes = nodes
        self._suspects = suspects
        self._files_with = Counter(one.function for one in {FunctionName.of(node.function) for node in nodes})

    def heading(self, short_id: str) -> str:
        has_counts = any(node.run.only_counted(node.function_number) for node in self._nodes)
        return " ".join([f"Calls in bundle {short_id}.", _LEGEND, *([_LEGEND_OF_COUNTS] if has_counts else [])])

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
            words.append(f"[of {node.function.count}]")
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
    words = [] if node.calls else ["(only counted)"]
    if len(node.calls) > 1:
        words.append(f"×{len(node.calls)}")
    if node.is_recursive:
        words.append("recursive")
    words += _node_outcome(node)
    for exception, handler in node.catches[:CATCHES_SHOWN]:
        verb = "caught" if node.raised else "swallowed"
        caught = CallException(exception.type, exception.args, handler.line)
        words.append(f"{verb} {exception_text(caught, BRIEF_MESSAGE)}{phrases.times(handler.count)}")
    return words


def _node_outcome(node: CallNode) -> list[str]:
    if exception := node.origin_of:
        place = name(f"{node.function.file}:{exception.line}" if exception.line else node.function.file)
        message = message_text(exception.args, BRIEF_MESSAGE)
        return [f"raised {thrown(exception.type, message, BRIEF_MESSAGE)} at {place}"]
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
            return name(f"<{kind}>", BRIEF_VALUE)
        case str(text) if text == f"<{text[1:-1]}>" and text[1:-1].isidentifier():
            return name(text, BRIEF_VALUE)
        case str() | list() | dict():
            return quote(literal(recorded, BRIEF_VALUE), BRIEF_VALUE + _ROOM_FOR_A_CUT)
    return value(recorded)
