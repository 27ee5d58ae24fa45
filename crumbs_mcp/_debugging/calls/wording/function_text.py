"""The text of a function's calls."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from crumbs_mcp._debugging.calls.function_calls import Branch, CallDetail, FunctionCalls
from crumbs_mcp._debugging.calls.wording import BRIEF_MESSAGE, BRIEF_VALUE, CATCHES_SHOWN, EXCERPT, exception_text
from crumbs_mcp._render import phrases
from crumbs_mcp._render.quoting import literal, name, quote, value
from crumbs_mcp._runs.values import ABSENT

_FULL_VALUE = 160
_RANGES_SHOWN = 20
_BRANCH_WORDS = {"then": "true", "else": "false", "loop": "looped", "case": "matched", "except": "caught"}


def function_heading(found: FunctionCalls) -> str:
    function, recorded = found.function, sum(call.count for call in found.calls)
    place = name(f"{function.file}:{function.line}-{function.end_line}")
    heading = f"{name(function.function)} at {place}: {phrases.count(recorded + found.only_counted, 'call')}"
    if (paths := len({call.path for call in found.calls if not call.partial})) > 1:
        heading += f" on {paths} paths, the unusual first"
    missing = "not exported" if found.is_excerpt else "only counted"
    return f"{heading}; {found.only_counted} {missing}" if found.only_counted else heading


def counted_lines(found: FunctionCalls, most_branches: int) -> list[str]:
    """Return what is known of the calls that have no entry."""
    if not found.only_counted:
        return []
    lines = [f"All calls together ran lines {_line_ranges(found.lines)}."]
    if found.branches_of_counted:
        lines += ["Calls without an entry also took:", *_branch_lines(found.branches_of_counted, most_branches)]
    return [*lines, EXCERPT] if found.is_excerpt else lines


def call_entries(calls: Sequence[CallDetail], first_number: int, most_branches: int) -> Iterator[str]:
    """Yield the lines of each call as one text. A path is spelled out once, and so is what all calls share."""
    taken = [set(call.branches) for call in calls if not call.partial]
    common = set.intersection(*taken) if taken else set()
    shared = _shared_arguments(calls)
    number_of_path: dict[tuple[object, ...], int] = {}
    for number, call in enumerate(calls, first_number):
        lines = [f"{number}. {_call_line(call, () if number == first_number else shared)}"]
        lines += [f"   caught {exception_text(caught, _FULL_VALUE)}" for caught in call.caught[:CATCHES_SHOWN]]
        if call.partial:
            lines.append(f"   {_caller(call)}; recorded in part")
            lines += _branch_lines([one for one in call.branches if one.values], most_branches)
        elif (earlier := number_of_path.setdefault(call.path, number)) != number:
            lines.append(f"   {_caller(call)}; same path as {earlier}")
        else:
            called = f"; called {phrases.listed(map(name, call.callees))}" if call.callees else ""
            lines.append(f"   {_caller(call)}; ran lines {_line_ranges(call.lines)}{called}")
            branches = [one for one in call.branches if number == first_number or one.values or one not in common]
            lines += _branch_lines([_without_repeats(one, call) for one in branches], most_branches, common)
        yield "\n".join(lines)


def _line_ranges(ranges: Sequence[tuple[int, int]]) -> str:
    texts = (str(first) if first == last else f"{first}-{last}" for first, last in ranges)
    return phrases.listed(texts, _RANGES_SHOWN) or "none"


def _shared_arguments(calls: Sequence[CallDetail]) -> set[str]:
    """Return the names of the arguments that are the same in all calls, and long enough to be worth leaving out."""
    first = calls[0].arguments if calls else {}
    shared = {key: one for key, one in first.items() if all(call.arguments.get(key, ABSENT) == one for call in calls)}
    return set(shared) if len(_named_values(shared)) > BRIEF_MESSAGE else set()


def _call_line(call: CallDetail, left_out: Collection[str]) -> str:
    words = [_named_values({key: one for key, one in call.arguments.items() if key not in left_out})]
    if left_out:
        words.append("and the other arguments as above" if words[0] else "the same arguments")
    elif not call.arguments and not call.partial:
        words.append("no arguments")
    if call.yields:
        words.append(f"yielded {value(call.yields, _FULL_VALUE)}")
    if call.raised:
        words.append(f"raised {exception_text(call.raised, _FULL_VALUE)}")
    elif call.outcome == "returned":
        words.append(f"-> {value(call.result, _FULL_VALUE)}")
    elif not call.partial:
        words.append("did not finish")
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
    each = max(BRIEF_VALUE, min(_FULL_VALUE, 2 * _FULL_VALUE // len(values)))
    return quote(", ".join(f"{key}={literal(one, each)}" for key, one in values.items()), 4 * _FULL_VALUE)


def _without_repeats(branch: Branch, call: CallDetail) -> Branch:
    """Leave out the long values that the call's arguments already show."""
    repeated = {
        key
        for key, one in branch.values.items()
        if call.arguments.get(key, ABSENT) == one and len(literal(one)) > BRIEF_VALUE
    }
    return replace(branch, values={key: one for key, one in branch.values.items() if key not in repeated})


def _branch_lines(branches: list[Branch], most: int, common: Collection[Branch] = ()) -> list[str]:
    """Where not all fit, those that set the call apart come before those that every call took."""
    kept = set(sorted(branches, key=lambda branch: branch in common)[:most])
    lines = [f"   {_branch_text(branch)}" for branch in branches if branch in kept]
    more = f"   and {len(branches) - most} more branches, with a larger max_tokens"
    return [*lines, more] if len(branches) > most else lines


def _branch_text(branch: Branch) -> str:
    values = f", with {_named_values(branch.values)}" if branch.values else ""
    return f"line {branch.line}: {quote(branch.condition)} {_BRANCH_WORDS[branch.kind]}{values}"
