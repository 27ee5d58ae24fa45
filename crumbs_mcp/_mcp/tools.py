"""Makes the function of an MCP tool from a question."""

import functools
import inspect
import operator
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field

from crumbs_mcp._mcp.projects import Chosen
from crumbs_mcp._queries.declaration import Parameter, Question
from crumbs_mcp._render.budget import MIN_TOKENS, Budget
from crumbs_mcp._render.tokens import count_tokens


def tool_function(question: Question[..., Any], choose: Callable[[], Chosen]) -> Callable[..., str]:
    """A function that gives the answer's text, with the signature from which the SDK derives the tool's schema."""
    parameters = {parameter.name: parameter for parameter in question.parameters if parameter.argument.in_tool}

    def call(**arguments: Any) -> str:
        given = {name: value for name, value in arguments.items() if value or parameters[name].default is not None}
        store, notice = choose()
        if not notice:
            return str(question(store, **given).text)
        budget = Budget.of(given["max_tokens"])
        given["max_tokens"] = max(MIN_TOKENS, budget.tokens - count_tokens(notice))
        return budget.clip(notice + question(store, **given).text)

    call.__signature__ = inspect.Signature([_in_tool(parameter) for parameter in parameters.values()])  # type: ignore[attr-defined]
    return call


def _in_tool(parameter: Parameter) -> inspect.Parameter:
    """An empty string or 0 stands for "not given", because a nullable type would cost more tokens."""
    argument, default = parameter.argument, parameter.default
    if parameter.required and argument.tool_default:
        default = argument.tool_default
    elif default is None:
        default = "" if str in parameter.types else 0
    value_type = functools.reduce(operator.or_, [member for member in parameter.types if member in (int, str, bool)])
    annotation = Annotated[value_type, Field(description=argument.tool_help)]  # type: ignore[valid-type]
    return inspect.Parameter(parameter.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
