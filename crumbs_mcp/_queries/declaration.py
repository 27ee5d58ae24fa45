"""How a question is declared, so that its MCP tool, its command and its `Library` method can be made from it.

The function's name is the tool's, and the first paragraph of its docstring is the tool's description. Each parameter
is annotated with an `Argument`.
"""

import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, get_args, get_type_hints

from crumbs_core.storage.interface import Store
from crumbs_mcp._source import Source, with_source

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Argument:
    """How the faces present a parameter. On the command line a keyword-only one is an option."""

    help: str = ""
    """The option's line in `--help`."""
    metavar: str | None = None
    flag: str | None = None
    """The option, where it is not named after the parameter."""
    several_words: bool = False
    """The command takes any number of words for it, and joins them."""
    in_command: bool = True
    in_tool: bool = True
    tool_help: str | None = None
    """Every conversation pays for this text, so most arguments have none."""
    tool_default: str | None = None
    """Makes the argument optional in the tool, where the command and the method require it."""


@dataclass(frozen=True)
class Parameter:
    """A parameter of a question. `types` are those that it takes, without `None`."""

    name: str
    types: tuple[type, ...]
    default: Any
    positional: bool
    argument: Argument

    @property
    def required(self) -> bool:
        return self.default is inspect.Parameter.empty


@dataclass(frozen=True)
class Question(Generic[P, T]):
    """A question's function, and what its command needs besides. Calling it asks the question of a store."""

    answer: Callable[Concatenate[Source, P], T]
    command_help: str
    json_line_per_row: bool
    exits_with_1: Callable[[T], bool] | None

    def __call__(self, store: Store | Source, /, *args: P.args, **kwargs: P.kwargs) -> T:
        self.signature.bind(*args, **kwargs)  # `**filters` would accept a misspelt name
        return with_source(self.answer)(store, *args, **kwargs)

    @property
    def tool_name(self) -> str:
        return self.answer.__name__

    @property
    def tool_description(self) -> str:
        first_paragraph = inspect.cleandoc(self.answer.__doc__ or "").partition("\n\n")[0]
        return " ".join(first_paragraph.split())

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        """The function's signature without its source, and with `**filters` spelled out."""
        signature = inspect.signature(self.answer)
        _source, *parameters = signature.parameters.values()
        if parameters[-1].kind is inspect.Parameter.VAR_KEYWORD:
            parameters = [*_unpacked(parameters.pop()), *parameters]
            parameters.sort(key=lambda parameter: parameter.kind)  # the positional ones first
        return signature.replace(parameters=parameters)

    @property
    def parameters(self) -> list[Parameter]:
        return [_read_annotation(parameter) for parameter in self.signature.parameters.values()]


def question(
    command_help: str, *, json_line_per_row: bool = False, exits_with_1: Callable[[Any], bool] | None = None
) -> Callable[[Callable[Concatenate[Source, P], T]], Question[P, T]]:
    """Declare a question. Its result has the reply as `text`, and the same facts as typed fields.

    With `--json` the command prints the result as one line or, with `json_line_per_row`, a line for each of its rows.
    """
    return lambda answer: Question(answer, command_help, json_line_per_row, exits_with_1)


def _unpacked(keywords: inspect.Parameter) -> Iterator[inspect.Parameter]:
    """The parameters that `**keywords: Unpack[SomeTypedDict]` stands for."""
    (fields,) = get_args(keywords.annotation)
    for name, annotation in get_type_hints(fields, include_extras=True).items():
        yield inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _read_annotation(parameter: inspect.Parameter) -> Parameter:
    annotation, argument = get_args(parameter.annotation)
    types = tuple(member for member in get_args(annotation) or [annotation] if member is not type(None))
    positional = parameter.kind is not parameter.KEYWORD_ONLY
    return Parameter(parameter.name, types, parameter.default, positional, argument)
