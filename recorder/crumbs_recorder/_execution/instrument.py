"""Adds probes to the functions of a module's syntax tree.

In effect a function becomes this, where `FUNCTION` is a constant of its code:

    def price(order):
        @call = FUNCTION.enter((order,))
        with @call:
            if order.rate is None:
                if @call.taken[1] is False: @call.took(1, order)
                return @call.returned(0)
            ...

A `try` would cost less than the `with`, but only `with` leaves a failed frame on the line that raised.
"""

from __future__ import annotations

import ast
import re
import zlib
from collections.abc import Iterator
from typing import Any, Union

from crumbs_recorder._execution import nodes
from crumbs_recorder._execution.conditions import SCOPES, Operand, count_operators, operands_of, text_of
from crumbs_recorder._execution.functions import PLACEHOLDER, Block, FunctionInfo

_LISTS_LOCALS = re.compile(r"\b(?:locals|vars|dir)\(\)|\bf_locals\b")
_UNBINDS = re.compile(r"\b(?:del|except)\b.*")
_BRANCHES_OR_YIELDS = re.compile(r"\b(?:if|and|or|yield)\b")
_HIDE = "__traceback_hide__"
_EXITS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_WITH_VALUE = (ast.Expr, ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Return)
_NOT_REWRITTEN = (ast.Name, ast.Constant, ast.JoinedStr, *SCOPES)

_Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]


def instrument(tree: ast.Module, source_lines: list[str], file: str) -> list[FunctionInfo]:
    """Change the tree in place, and return its functions in the order of their placeholders."""
    functions: list[FunctionInfo] = []
    hides_all = any(line.startswith(_HIDE) for line in source_lines)
    for name, node in list(_functions(tree.body, "")):
        text = "\n".join([file, name, *source_lines[node.lineno - 1 : node.end_lineno]])
        if _is_empty(node) or _LISTS_LOCALS.search(text):
            continue
        parameters = _parameters(node.args)
        unbinding = " ".join(_UNBINDS.findall(text))
        rewriter = _Rewriter(source_lines, {parameter for parameter in parameters if parameter not in unbinding})
        blocks = rewriter.rewrite(node, f"{PLACEHOLDER}{len(functions)}", parameters)
        checksum = f"{zlib.crc32(text.encode('utf-8', 'replace')):08x}"
        last = node.end_lineno or node.lineno
        functions.append(
            FunctionInfo(checksum, name, node.lineno, last, parameters, hides_all or _HIDE in text, blocks)
        )
    return functions


def _functions(statements: list[Any], prefix: str) -> Iterator[tuple[str, _Function]]:
    for node in statements:
        if isinstance(node, ast.ClassDef):
            yield from _functions(node.body, f"{prefix}{node.name}.")
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield prefix + node.name, node
            yield from _functions(node.body, f"{prefix}{node.name}.<locals>.")
        elif not isinstance(node, _WITH_VALUE):
            for field in ("body", "handlers", "orelse", "finalbody", "cases"):
                if inner := getattr(node, field, None):
                    yield from _functions(inner, prefix)


def _is_empty(node: _Function) -> bool:
    """Some libraries recognise an empty function by its bytecode."""
    return nodes.start_of(node.body) is nodes.NO_LINE or all(
        isinstance(one, ast.Pass) or (isinstance(one, ast.Expr) and isinstance(one.value, ast.Constant))
        for one in node.body
    )


def _parameters(given: ast.arguments) -> tuple[str, ...]:
    return tuple(
        one.arg for one in (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg) if one
    )


class _Rewriter:
    """Rewrites one function. Nested functions, classes, lambdas and comprehensions are left as they are."""

    def __init__(self, source_lines: list[str], always_bound: set[str]) -> None:
        self._source_lines = source_lines
        self._always_bound = always_bound
        self._blocks: list[Block] = []
        self._texts: list[list[str]] = []
        """For each block, the source of its own statements."""
        self._exits = 0
        """How many `return`, `raise`, `break` and `continue` statements have been passed."""

    def rewrite(self, node: _Function, placeholder: str, parameters: tuple[str, ...]) -> list[Block]:
        start = 0 if ast.get_docstring(node, clean=False) is None else 1
        at = nodes.start_of(node.body[start:])
        body = self._statements(node.body[start:], self._add_block("start", node.lineno))
        node.body[start:] = nodes.entered(placeholder, parameters, body, at)
        return [
            Block(*block[:-1], count_operators("\n".join(text))) if text else block
            for block, text in zip(self._blocks, self._texts)
        ]

    def _add_block(self, kind: str, line: int, text: str = "", operands: tuple[Operand, ...] = ()) -> int:
        self._blocks.append(Block(kind, line, [], text, operands))
        self._texts.append([])
        return len(self._blocks) - 1

    def _add_outcomes(self, test: ast.expr, line: int) -> tuple[int, int]:
        text, if_true = self._text(test), operands_of(test, True, self._always_bound)
        if_false = operands_of(test, False, self._always_bound) if isinstance(test, ast.BoolOp) else if_true
        return self._add_block("then", line, text, if_true), self._add_block("else", line, text, if_false)

    def _text(self, node: ast.expr | None) -> str:
        return text_of(node, self._source_lines) if node else ""

    def _probe(self, block: int, at: nodes.Position) -> tuple[ast.expr, ast.expr]:
        return nodes.block_probe(block, [operand[0] for operand in self._blocks[block].operands], at)

    def _probe_statement(self, block: int, at: nodes.Position) -> ast.stmt:
        if nodes.COVERAGE_FOLLOWS_JUMPS and not self._blocks[block].operands:
            return ast.Expr(nodes.probe("reached", [ast.Constant(block, **at)], at), **at)
        is_new, took = self._probe(block, at)
        return ast.If(is_new, [ast.Expr(took, **at)], [], **at)

    def _branch(self, body: list[ast.stmt], block: int) -> list[ast.stmt]:
        return [self._probe_statement(block, nodes.start_of(body)), *self._statements(body, block)]

    def _statements(self, statements: list[ast.stmt], block: int) -> list[ast.stmt]:
        rewritten: list[ast.stmt] = []
        exits = self._exits
        for statement in statements:
            if self._exits > exits:
                exits, block = self._exits, self._add_block("next", statement.lineno)
                rewritten.append(self._probe_statement(block, nodes.start_of([statement])))
            self._blocks[block].lines.append(statement.lineno)
            self._statement(statement, block)
            rewritten.append(statement)
        return rewritten

    def _statement(self, node: Any, block: int) -> None:
        self._exits += isinstance(node, _EXITS)
        own = getattr(node, "test", None) or getattr(node, "iter", None) or node
        if isinstance(own, ast.expr) or not (hasattr(node, "body") or hasattr(node, "cases")):
            self._texts[block] += self._source_lines[own.lineno - 1 : own.end_lineno]
        if isinstance(node, _WITH_VALUE):
            self._value(node)
        elif isinstance(node, ast.If):
            self._if(node)
        elif isinstance(node, (ast.For, ast.AsyncFor, ast.While)):
            self._loop(node)
        elif isinstance(node, (ast.With, ast.AsyncWith)):
            self._with(node, block)
        elif hasattr(node, "handlers"):
            self._try(node, block)
        elif hasattr(node, "cases"):
            subject = self._text(node.subject)
            for case in node.cases:
                case.body = self._branch(case.body, self._add_block("case", case.pattern.lineno, subject))

    def _if(self, node: ast.If) -> None:
        then, otherwise = self._add_outcomes(node.test, node.lineno)
        if_true = self._probe_statement(then, nodes.after_test(node.test, node.body))
        if_false = self._probe_statement(otherwise, nodes.after_test(node.test, node.orelse))
        node.test = self._expression(node.test)
        node.body = [if_true, *self._statements(node.body, then)]
        node.orelse = [if_false, *self._statements(node.orelse, otherwise)]

    def _value(self, node: Any) -> None:
        if node.value is None:
            return
        if any(map(_BRANCHES_OR_YIELDS.search, self._source_lines[node.lineno - 1 : node.end_lineno])):
            node.value = self._expression(node.value)
        if isinstance(node, ast.Return) and node.value:
            node.value = nodes.passed_through("returned", node.value, node.lineno)

    def _loop(self, node: Any) -> None:
        field = "test" if isinstance(node, ast.While) else "iter"
        source = getattr(node, field)
        body = self._add_block("loop", node.lineno, self._text(source))
        setattr(node, field, self._expression(source))
        node.body = self._branch(node.body, body)
        if node.orelse:
            node.orelse = self._branch(node.orelse, self._add_block("else", node.lineno))

    def _with(self, node: ast.With | ast.AsyncWith, block: int) -> None:
        for item in node.items:
            function = getattr(item.context_expr, "func", None)
            if getattr(function, "attr", getattr(function, "id", None)) == "suppress":
                item.context_expr = nodes.passed_through("suppressing", item.context_expr, item.context_expr.lineno)
        node.body = self._statements(node.body, block)

    def _try(self, node: ast.Try, block: int) -> None:
        node.body = self._statements(node.body, block)
        for handler in node.handlers:
            at, number = (
                nodes.start_of(handler.body),
                self._add_block("except", handler.lineno, self._text(handler.type)),
            )
            caught = ast.Expr(nodes.probe("caught", [ast.Constant(number, **at)], at), **at)
            handler.body = [caught, *self._statements(handler.body, number)]
        if node.orelse:
            node.orelse = self._branch(node.orelse, self._add_block("next", node.orelse[0].lineno))
        node.finalbody = self._statements(node.finalbody, block)

    def _expression(self, node: Any) -> Any:
        if isinstance(node, _NOT_REWRITTEN) or type(node).__name__ == "TemplateStr":
            return node
        if isinstance(node, ast.IfExp):
            then, otherwise = self._add_outcomes(node.test, node.test.lineno)
            # `(test and noted) or not noted`. A probe inside either value would cost its line a second step.
            if_true = [self._expression(node.test), self._noted(then, node.body)]
            at = nodes.on_line(node.test.lineno)
            if_false = ast.UnaryOp(ast.Not(), self._noted(otherwise, node.orelse), **at)
            node.test = ast.BoolOp(ast.Or(), [ast.BoolOp(ast.And(), if_true, **at), if_false], **at)
            node.body, node.orelse = self._expression(node.body), self._expression(node.orelse)
        elif isinstance(node, ast.BoolOp):
            first, *rest = node.values
            blocks = [self._add_block("operand", operand.lineno, self._text(operand)) for operand in rest]
            node.values = [self._expression(first), *map(self._after_probe, blocks, rest)]
        else:
            self._children(node)
        if isinstance(node, ast.Yield) and node.value:
            node.value = nodes.passed_through("yielded", node.value, node.lineno)
        return node

    def _children(self, node: ast.AST) -> None:
        for field in node._fields:
            value = getattr(node, field, None)
            if isinstance(value, ast.expr):
                setattr(node, field, self._expression(value))
            elif type(value) is list and field != "ops":
                value[:] = [one and self._expression(one) for one in value]

    def _after_probe(self, block: int, value: ast.expr) -> ast.expr:
        noted = self._noted(block, value)
        return ast.BoolOp(ast.And(), [noted, self._expression(value)], **nodes.on_line(noted.lineno))

    def _noted(self, block: int, before: ast.expr) -> ast.expr:
        """`@call.taken[block] or @call.took(block)`, which is always true."""
        at = nodes.on_line(nodes.first_line(before))
        is_new, took = self._probe(block, at)
        return ast.BoolOp(ast.Or(), [ast.UnaryOp(ast.Not(), is_new, **at), took], **at)
