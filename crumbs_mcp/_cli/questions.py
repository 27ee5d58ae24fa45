"""Makes a command from a question."""

import sys
from typing import Any

import click

from crumbs_core.storage.interface import Store
from crumbs_mcp._cli import options
from crumbs_mcp._queries.declaration import Parameter, Question
from crumbs_mcp._render.budget import MAX_TOKENS


def question_command(name: str, question: Question[..., Any]) -> click.Command:
    """The command prints the answer's text, or with `--json` its fields."""

    @options.json_option
    @options.with_store
    def run(store: Store, as_json: bool, **arguments: Any) -> None:
        given = {name: value for name, value in arguments.items() if value is not None}
        if as_json and question.json_line_per_row:
            given.setdefault("max_tokens", MAX_TOKENS)  # a page ends where its text is full, and that is not printed
        result = question(store, **given)
        if not as_json:
            options.show(result.text)
        elif question.json_line_per_row:
            _show_rows(result)
        else:
            options.show_json([result])
        if question.exits_with_1 and question.exits_with_1(result):
            sys.exit(1)

    parameters = [click_parameter(parameter) for parameter in question.parameters if parameter.argument.in_command]
    return click.command(name, params=parameters, help=question.command_help)(run)


def click_parameter(parameter: Parameter) -> click.Parameter:
    """It has no default of its own, so that the question's applies."""
    argument = parameter.argument
    value_type = str if str in parameter.types else parameter.types[0]
    if argument.several_words:
        return click.Argument([parameter.name], nargs=-1, required=True, metavar=argument.metavar, callback=_join)
    if parameter.positional:
        return click.Argument([parameter.name], type=value_type, required=parameter.required, metavar=argument.metavar)
    names = [argument.flag or f"--{parameter.name.replace('_', '-')}", parameter.name]
    if value_type is bool:
        return click.Option(names, is_flag=True, help=argument.help)
    default = "" if parameter.default is None else f" Default: {parameter.default}."
    return click.Option(names, type=value_type, metavar=argument.metavar, help=argument.help + default)


def _join(context: click.Context, parameter: click.Parameter, words: tuple[str, ...]) -> str:
    return " ".join(words)


def _show_rows(page: Any) -> None:
    """What the text says beside its rows goes to stderr."""
    options.show_json(page)
    if not len(page):
        options.warn(page.text)
        return
    options.warn(*getattr(page, "problems", ()))
    if cursor := getattr(page, "cursor", None):
        options.warn(f"There are more: add --all, or --cursor {cursor}.")
