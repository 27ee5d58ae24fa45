"""Adds probes to the functions of a module's syntax tree.

A block is a stretch of a function that runs or is skipped as a whole: a branch, a loop's body, an exception handler,
or what follows a possible exit. Block 0 is the function's start. In effect a function becomes this, where `FUNCTION` is
a constant of its code and `@call` a local variable that no source can name:

    def price(order):
        @call = (the current run).counters.get(FUNCTION) or FUNCTION.enter(order)
        @call.count += 1
        try:
            if order.rate is None:
                1 in @call or @call.took(1, order)
                return @call.returned(0)
            ...
        except:
            @call.raised()
            raise

Once a run has recorded enough calls of a function, these probes call no Python code.
"""

from __future__ import annotations

import ast
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple, Union

from crumbs_recorder._execution.probes import PLACEHOLDER

_CALL = "@call"
_MAX_CONDITION = 160
_MAX_OPERANDS = 6
_SEES_LOCALS = frozenset({"locals", "vars", "dir", "eval", "exec", "f_locals", "__traceback_hide__"})
_NO_PLACE = {"lineno": -1, "end_lineno": -1, "col_offset": -1, "end_col_offset": -1}
_SCOPES = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)

_Definition = Union[ast.FunctionDef, ast.AsyncFunctionDef]


class Block(NamedTuple):
    kind: str
    """`start`, `then`, `else`, `loop`, `except`, `case`, `operand` or `next`."""
    lines: tuple[int, ...]
    """The lines of its own statements. An `else` that is not written out has none."""
    line: int
    """The line of the condition, loop or handler that leads to it."""
    condition: str
    operands: tuple[tuple[str, ...], ...]
    """The variables that its probe is given, each followed by the attributes that the condition reads from it."""


class FunctionInfo(NamedTuple):
    id: str
    """A checksum of its file, name and text. Runs are compared only where this agrees."""
    name: str
    line: int
    end_line: int
    parameters: tuple[str, ...]
    blocks: tuple[Block, ...]


def instrument(tree: ast.Module, source_lines: list[str], file: str) -> list[FunctionInfo]:
    """Change the tree in place, and return its functions in the order of their numbers."""
    functions: list[FunctionInfo] = []
    for name, node in list(_definitions(tree.body, "")):
        if _is_stub(node):
            continue
        text = "\n".join([file, name, *source_lines[node.lineno - 1 : node.end_lineno]])
        if _SEES_LOCALS.intersection(text.replace("(", " ").replace(".", " ").split()) and _sees_locals(node):
            continue
        rewriter = _Rewriter(node, source_lines)
        rewriter.rewrite(f"{PLACEHOLDER}{len(functions)}")
        checksum = f"{zlib.crc32(text.encode('utf-8', 'replace')):08x}"
        last = node.end_lineno or node.lineno
        functions.append(FunctionInfo(checksum, name, node.lineno, last, rewriter.parameters, tuple(rewriter.blocks)))
    return functions


def _definitions(nodes: list[Any], prefix: str) -> Iterator[tuple[str, _Definition]]:
    for node in nodes:
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield prefix + node.name, node
            yield from _definitions(node.body, f"{prefix}{node.name}.<locals>.")
        elif isinstance(node, ast.ClassDef):
            yield from _definitions(node.body, f"{prefix}{node.name}.")
        else:
            for field in ("body", "handlers", "orelse", "finalbody", "cases"):
                yield from _definitions(getattr(node, field, []), prefix)


def _is_stub(node: _Definition) -> bool:
    """Libraries recognise an empty function by its bytecode."""
    return all(
        isinstance(one, ast.Pass) or (isinstance(one, ast.Expr) and isinstance(one.value, ast.Constant))
        for one in node.body
    )


def _sees_locals(node: _Definition) -> bool:
    """Whether a function could notice the added variable, or asks error trackers to keep out of its own."""
    for inner in ast.walk(node):
        if isinstance(inner, ast.Call) and isinstance(inner.func, ast.Name):
            namespace_arguments = {"locals": 1, "vars": 1, "dir": 1, "eval": 2, "exec": 2}.get(inner.func.id, 0)
            if len(inner.args) < namespace_arguments:
                return True
        elif isinstance(inner, ast.Name) and inner.id == "__traceback_hide__":
            return True
    return False


class _Rewriter:
    """Rewrites one function. Nested functions, classes, lambdas and comprehensions are left as they are."""

    def __init__(self, node: _Definition, source_lines: list[str]) -> None:
        self._node = node
        self._source_lines = source_lines
        given = node.args
        listed = (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg)
        self.parameters = tuple(one.arg for one in listed if one)
        self.blocks: list[Block] = []
        self._always_bound = set(self.parameters)
        self._cleanups = 0
        """How many `with` and `finally` blocks enclose the statement at hand."""

    def rewrite(self, placeholder: str) -> None:
        node = self._node
        start = 0 if ast.get_docstring(node, clean=False) is None else 1
        docstring, body = node.body[:start], node.body[start:]
        at = _place(body[0])
        self._add_block("start", node.lineno)
        body = self._statements(body, 0)
        body.append(ast.Expr(self._result(ast.Constant(None, **_NO_PLACE), _NO_PLACE), **_NO_PLACE))

        def of_function(name: str) -> ast.expr:
            return ast.Attribute(ast.Constant(placeholder, **at), name, ast.Load(), **at)

        none = ast.Constant(None, **at)
        spans = [ast.Call(of_function("active"), [none], [], **at), ast.Call(of_function("inherited"), [], [], **at)]
        span = ast.BoolOp(ast.Or(), [*spans, ast.Constant(placeholder, **at)], **at)
        find = ast.Attribute(ast.Attribute(span, "counters", ast.Load(), **at), "get", ast.Load(), **at)
        arguments: list[ast.expr] = [ast.Name(name, ast.Load(), **at) for name in self.parameters]
        counter = ast.Call(find, [ast.Constant(placeholder, **at)], [], **at)
        call = ast.BoolOp(ast.Or(), [counter, ast.Call(of_function("enter"), arguments, [], **at)], **at)
        count = ast.Attribute(ast.Name(_CALL, ast.Load(), **at), "count", ast.Store(), **at)
        node.body = [
            *docstring,
            ast.Assign([ast.Name(_CALL, ast.Store(), **at)], call, **at),
            ast.AugAssign(count, ast.Add(), ast.Constant(1, **at), **at),
            _reporting_exceptions(body, "raised", at),
        ]

    def _add_block(self, kind: str, line: int, condition: ast.expr | None = None, whole: bool = False) -> int:
        """`whole` says that every part of the condition has been evaluated when the block starts."""
        text = self._text(condition) if condition else ""
        operands = tuple(dict.fromkeys(self._operands(condition, True)))[:_MAX_OPERANDS] if condition and whole else ()
        self.blocks.append(Block(kind, (), line, text, operands))
        return len(self.blocks) - 1

    def _probe(self, block: int, at: dict[str, int]) -> ast.expr:
        """An expression that is always true."""
        variables = [ast.Name(path[0], ast.Load(), **at) for path in self.blocks[block].operands]
        seen = ast.Compare(ast.Constant(block, **at), [ast.In()], [ast.Name(_CALL, ast.Load(), **at)], **at)
        return ast.BoolOp(ast.Or(), [seen, _method("took", [ast.Constant(block, **at), *variables], at)], **at)

    def _branch(self, body: list[ast.stmt], block: int, at: dict[str, int] | None = None) -> list[ast.stmt]:
        at = _place(body[0]) if body else at or _NO_PLACE
        return [ast.Expr(self._probe(block, at), **at), *self._statements(body, block)]

    def _statements(self, statements: list[ast.stmt], block: int) -> list[ast.stmt]:
        rewritten: list[ast.stmt] = []
        may_have_left = False
        for statement in statements:
            if may_have_left:
                block = self._add_block("next", statement.lineno)
                rewritten.append(ast.Expr(self._probe(block, _place(statement)), **_place(statement)))
            self.blocks[block] = self.blocks[block]._replace(lines=(*self.blocks[block].lines, statement.lineno))
            may_have_left = _can_leave(statement)
            if isinstance(statement, ast.Return) and not statement.value:  # an async generator may not return a value
                at = _place(statement)
                rewritten.append(ast.Expr(self._result(ast.Constant(None, **at), at), **at))
            self._statement(statement, block)
            rewritten.append(statement)
        return rewritten

    def _statement(self, node: Any, block: int) -> None:
        if isinstance(node, ast.If):
            self._if(node)
        elif isinstance(node, (ast.For, ast.AsyncFor, ast.While)):
            self._loop(node)
        elif isinstance(node, (ast.With, ast.AsyncWith)):
            self._with(node, block)
        elif hasattr(node, "handlers"):
            self._try(node, block)
        elif hasattr(node, "cases"):
            for case in node.cases:
                case.body = self._branch(case.body, self._add_block("case", case.pattern.lineno, node.subject))
        elif isinstance(node, ast.Return) and node.value:
            node.value = self._result(self._expression(node.value), _place(node))
        elif isinstance(node, ast.Delete):
            self._always_bound.clear()
        elif isinstance(node, (ast.Expr, ast.Assign, ast.AugAssign, ast.AnnAssign)) and node.value:
            node.value = self._expression(node.value)

    def _result(self, value: ast.expr, at: dict[str, int]) -> ast.expr:
        return _method("returning" if self._cleanups else "returned", [value], at)

    def _if(self, node: ast.If) -> None:
        test = node.test
        then, otherwise = (self._add_block(kind, node.lineno, test, whole=True) for kind in ("then", "else"))
        node.test = self._expression(test)
        node.body = self._branch(node.body, then)
        node.orelse = self._branch(node.orelse, otherwise)

    def _loop(self, node: Any) -> None:
        field = "test" if isinstance(node, ast.While) else "iter"
        source = getattr(node, field)
        body = self._add_block("loop", node.lineno, source)
        setattr(node, field, self._expression(source))
        self._always_bound -= _deleted(node)
        node.body = self._branch(node.body, body)
        if node.orelse:
            node.orelse = self._branch(node.orelse, self._add_block("else", node.lineno))

    def _with(self, node: Any, block: int) -> None:
        at = _place(node.body[0])
        self._cleanups += 1
        node.body = self._statements(node.body, block)
        self._cleanups -= 1
        if any(_is_suppress(item.context_expr) for item in node.items):
            node.body = [_reporting_exceptions(node.body, "suppressed", at)]

    def _try(self, node: Any, block: int) -> None:
        self._cleanups += len(node.finalbody)
        node.body = self._statements(node.body, block)
        for handler in node.handlers:
            self._always_bound.discard(handler.name)
            at, number = _place(handler.body[0]), self._add_block("except", handler.lineno, handler.type)
            caught = _unless_out_of_stack(_method("caught", [ast.Constant(number, **at)], at), at)
            handler.body = [caught, *self._statements(handler.body, number)]
        if node.orelse:
            node.orelse = self._branch(node.orelse, self._add_block("next", node.orelse[0].lineno))
        self._cleanups -= len(node.finalbody)
        node.finalbody = self._statements(node.finalbody, block)

    def _expression(self, node: Any) -> Any:
        if isinstance(node, (ast.Name, ast.Constant, *_SCOPES)) or type(node).__name__ in ("JoinedStr", "TemplateStr"):
            return node
        if isinstance(node, ast.IfExp):
            blocks = [self._add_block(kind, node.test.lineno, node.test, whole=True) for kind in ("then", "else")]
            node.test = self._expression(node.test)
            node.body, node.orelse = self._after_probe(blocks[0], node.body), self._after_probe(blocks[1], node.orelse)
            return node
        if isinstance(node, ast.BoolOp):
            first, *rest = node.values
            blocks = [self._add_block("operand", operand.lineno, operand) for operand in rest]
            node.values = [self._expression(first), *map(self._after_probe, blocks, rest)]
            return node
        for field, value in ast.iter_fields(node):
            if isinstance(value, list):
                value[:] = [self._expression(one) if isinstance(one, ast.AST) else one for one in value]
            elif isinstance(value, ast.expr):
                setattr(node, field, self._expression(value))
        if isinstance(node, ast.Yield) and node.value:
            node.value = _method("yielded", [node.value], _place(node))
        return node

    def _after_probe(self, block: int, value: ast.expr) -> ast.expr:
        at = _place(value)
        return ast.BoolOp(ast.And(), [self._probe(block, at), self._expression(value)], **at)

    def _operands(self, node: Any, is_evaluated: bool) -> Iterator[tuple[str, ...]]:
        """The variables of a condition that can be read again without an error, each with its attributes."""
        attributes: list[str] = []
        while isinstance(node, ast.Attribute):
            attributes.insert(0, node.attr)
            node = node.value
        if isinstance(node, ast.Name):
            if is_evaluated or node.id in self._always_bound:
                yield (node.id, *attributes)
        elif isinstance(node, ast.Call):
            if isinstance(node.func, ast.Attribute):
                yield from self._operands(node.func.value, is_evaluated)
            for argument in node.args:
                yield from self._operands(argument, is_evaluated)
        elif not isinstance(node, _SCOPES):
            may_skip = isinstance(node, (ast.BoolOp, ast.IfExp)) or len(getattr(node, "comparators", ())) > 1
            for place, child in enumerate(ast.iter_child_nodes(node) if not may_skip else _expressions(node)):
                yield from self._operands(child, is_evaluated and (place == 0 or not may_skip))

    def _text(self, node: ast.expr) -> str:
        lines = [line.encode() for line in self._source_lines[node.lineno - 1 : node.end_lineno]]
        lines[-1] = lines[-1][: node.end_col_offset]
        lines[0] = lines[0][node.col_offset :]
        text = " ".join(line.decode("utf-8", "replace").strip() for line in lines)
        return text if len(text) <= _MAX_CONDITION else text[:_MAX_CONDITION].rpartition(" ")[0] + " …"


def _expressions(node: ast.AST) -> list[ast.expr]:
    return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]


def _deleted(node: ast.AST) -> set[str]:
    return {one.id for one in ast.walk(node) if isinstance(one, ast.Name) and isinstance(one.ctx, ast.Del)}


def _can_leave(node: Any) -> bool:
    """Whether a compound statement holds a `return`, `raise`, `break` or `continue`."""
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
        return False
    return any(
        isinstance(inner, (ast.Return, ast.Raise, ast.Break, ast.Continue)) or _can_leave(inner)
        for field in ("body", "handlers", "orelse", "finalbody", "cases")
        for inner in getattr(node, field, ())
    )


def _is_suppress(manager: ast.expr) -> bool:
    function = getattr(manager, "func", None)
    return getattr(function, "attr", getattr(function, "id", None)) == "suppress"


def _place(node: Any) -> dict[str, int]:
    """The start of a node. A probe stands there, so that debuggers and coverage tools see no further line."""
    line = min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])
    return {"lineno": line, "end_lineno": line, "col_offset": node.col_offset, "end_col_offset": node.col_offset}


def _method(name: str, arguments: list[ast.expr], at: dict[str, int]) -> ast.expr:
    return ast.Call(ast.Attribute(ast.Name(_CALL, ast.Load(), **at), name, ast.Load(), **at), arguments, [], **at)


def _unless_out_of_stack(probe: ast.expr, at: dict[str, int]) -> ast.stmt:
    """At the recursion limit a probe cannot be called, and its error must not replace the application's."""
    ignore = ast.ExceptHandler(ast.Name("RecursionError", ast.Load(), **at), None, [ast.Pass(**at)], **at)
    return ast.Try([ast.Expr(probe, **at)], [ignore], [], [], **at)


def _reporting_exceptions(body: list[ast.stmt], probe: str, at: dict[str, int]) -> ast.stmt:
    report = _unless_out_of_stack(_method(probe, [], _NO_PLACE), _NO_PLACE)
    handler = ast.ExceptHandler(None, None, [report, ast.Raise(None, None, **_NO_PLACE)], **_NO_PLACE)
    return ast.Try(body, [handler], [], [], **at)
