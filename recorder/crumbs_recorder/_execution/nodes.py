"""Builds the syntax of probes, on lines where neither a debugger nor a coverage tool sees a further step."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterable
from typing import Any

from crumbs_recorder._execution.functions import CALL

Position = dict[str, Any]

NO_LINE: Position = {"lineno": -1, "end_lineno": -1, "col_offset": -1, "end_col_offset": -1}
"""Code at this position counts as part of the line that ran before it."""

COVERAGE_FOLLOWS_JUMPS = sys.version_info >= (3, 14)
"""There it takes the line after any jump for covered, even if an exception comes first. So probes avoid jumps."""

_LOAD = ast.Load()
_JUMPS = (ast.BoolOp, ast.IfExp)
_EVALUATED_FIRST: dict[type, str] = {
    **dict.fromkeys((ast.Assign, ast.AnnAssign, ast.Expr, ast.Return, ast.Attribute, ast.Subscript), "value"),
    **dict.fromkeys((ast.Await, ast.Yield, ast.YieldFrom, ast.NamedExpr, ast.FormattedValue), "value"),
    **dict.fromkeys((ast.If, ast.While, ast.Assert, ast.IfExp), "test"),
    **dict.fromkeys((ast.For, ast.AsyncFor), "iter"),
    **dict.fromkeys((ast.With, ast.AsyncWith), "items"),
    **dict.fromkeys((ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef), "decorator_list"),
    **dict.fromkeys((ast.BinOp, ast.Compare), "left"),
    **dict.fromkeys((ast.BoolOp, ast.JoinedStr), "values"),
    **dict.fromkeys((ast.List, ast.Tuple, ast.Set), "elts"),
    ast.AugAssign: "target",
    ast.Call: "func",
    ast.Dict: "keys",
    ast.Raise: "exc",
    ast.UnaryOp: "operand",
    ast.withitem: "context_expr",
}
if sys.version_info >= (3, 12):  # these are no longer functions of their own
    _EVALUATED_FIRST |= dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp), "generators")
    _EVALUATED_FIRST[ast.comprehension] = "iter"


def on_line(line: int) -> Position:
    return {"lineno": line, "end_lineno": line, "col_offset": 0, "end_col_offset": 0}


def first_line(node: Any) -> int:
    """The line on which a statement or expression begins to run, which in one of several lines may be a later one."""
    while field := _EVALUATED_FIRST.get(type(node)):
        inner = getattr(node, field)
        if type(inner) is list:
            is_one_constant = field == "elts" and all(type(item) is ast.Constant for item in inner)
            inner = inner[0] if inner and not is_one_constant else None
        if inner is None or type(inner) is ast.Starred:
            break
        node = inner
    return int(node.lineno)


def start_of(statements: Iterable[ast.stmt]) -> Position:
    """Where some statements begin to run."""
    for statement in statements:
        is_annotation = isinstance(statement, ast.AnnAssign) and statement.value is None
        if not is_annotation and not isinstance(statement, (ast.Global, ast.Nonlocal)):
            return on_line(first_line(statement))
    return NO_LINE


def after_test(test: ast.expr, branch: list[ast.stmt]) -> Position:
    """Where the probe stands for one branch of an `if`. An `else` that is not written out has no statements."""
    if test.lineno == test.end_lineno and (COVERAGE_FOLLOWS_JUMPS or not branch):
        return on_line(test.lineno)
    if not branch and any(isinstance(node, _JUMPS) or len(getattr(node, "ops", ())) > 1 for node in ast.walk(test)):
        # Where jumps meet at a probe without a line, coverage loses the branch. A debugger may take a further step.
        return on_line(first_line(test.values[-1] if isinstance(test, ast.BoolOp) else test))
    return start_of(branch)


def variables(names: Iterable[str], at: Position) -> list[ast.expr]:
    return [ast.Name(name, _LOAD, **at) for name in names]


def probe(method: str, arguments: list[ast.expr], at: Position) -> ast.expr:
    """`@call.method(*arguments)`."""
    return ast.Call(ast.Attribute(ast.Name(CALL, _LOAD, **at), method, _LOAD, **at), arguments, [], **at)


def block_probe(block: int, operands: Iterable[str], at: Position) -> tuple[ast.expr, ast.expr]:
    """`@call.taken[block] is False`, and `@call.took(block, *operands)`.

    Python 3.11 puts a jump on the line of its test only if that is a comparison.
    """
    number = ast.Constant(block, **at)
    taken = ast.Attribute(ast.Name(CALL, _LOAD, **at), "taken", _LOAD, **at)
    is_new = ast.Compare(ast.Subscript(taken, number, _LOAD, **at), [ast.Is()], [ast.Constant(False, **at)], **at)
    return is_new, probe("took", [number, *variables(operands, at)], at)


def passed_through(method: str, value: ast.expr, line: int) -> ast.expr:
    """`@call.method(value)`, where the call itself happens on `line`."""
    at, first = on_line(line), first_line(value)
    if first == line:
        return probe(method, [value], at)
    # The compiler puts a method's call on the line of the method's name, unless its arguments are unpacked.
    function = ast.Attribute(ast.Name(CALL, _LOAD, **on_line(first)), method, _LOAD, **on_line(first))
    return ast.Call(function, [ast.Starred(ast.Tuple([value], _LOAD, **at), _LOAD, **at)], [], **at)


def _end_each_path(statements: list[ast.stmt]) -> None:
    """Write out the `return` at the end of each path. A shared one would seem to run the last line of another."""
    last: Any = statements[-1]
    if isinstance(last, ast.If) and last.orelse:
        paths = [last.body, last.orelse]
    elif type(last) is ast.Try and not last.finalbody:
        paths = [last.orelse or last.body, *(handler.body for handler in last.handlers)]
    elif isinstance(last, (ast.For, ast.AsyncFor, ast.While)) and last.orelse:
        paths = [last.orelse]
    else:
        paths = [case.body for case in getattr(last, "cases", ())]
    for path in paths:
        _end_each_path(path)
    if not isinstance(last, (ast.Return, ast.Raise)):
        statements.append(ast.Return(None, **NO_LINE))


def entered(placeholder: str, parameters: Iterable[str], body: list[ast.stmt], at: Position) -> list[ast.stmt]:
    """`@call = FUNCTION.enter(parameters)`, and the body inside `with @call`."""
    if sys.version_info < (3, 13):
        _end_each_path(body)
    enter = ast.Attribute(ast.Constant(placeholder, **at), "enter", _LOAD, **at)
    call = ast.Call(enter, [ast.Tuple(variables(parameters, at), _LOAD, **at)], [], **at)
    return [
        ast.Assign([ast.Name(CALL, ast.Store(), **at)], call, **at),
        ast.With([ast.withitem(ast.Name(CALL, _LOAD, **NO_LINE))], body, **NO_LINE),
    ]
