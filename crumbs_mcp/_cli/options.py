"""Options and output that the commands share."""

import functools
import os
import sys
from collections.abc import Callable, Iterable
from typing import Any

import click

from crumbs_core.storage.opening import open_store
from crumbs_mcp._escaping import clean, to_json


class BadInput(click.ClickException):
    """One message on stderr, and exit status 2."""

    exit_code = 2

    def format_message(self) -> str:
        return clean(self.message)


def _remember(context: click.Context, option: click.Parameter, folder: str | None) -> None:
    if folder:
        context.meta["crumbs.dir"] = folder


remember_folder = click.option(
    "--dir",
    metavar="FOLDER",
    expose_value=False,
    callback=_remember,
    help="The store, or an exported .zip. Default: $CRUMBS_DIR, else .crumbs at the project's root.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, with whole ids.")


def with_store(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--dir`, which may also stand before its name, and the store as its first argument."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        command(open_store(click.get_current_context().meta.get("crumbs.dir")), **arguments)

    return remember_folder(run)


def is_store_named() -> bool:
    """Whether the user chose the store, with `--dir` or `$CRUMBS_DIR`."""
    return bool("crumbs.dir" in click.get_current_context().meta or os.environ.get("CRUMBS_DIR"))


def show(text: str) -> None:
    """Print a line or more as UTF-8, whatever the terminal's locale claims."""
    sys.stdout.buffer.write(text.encode("utf-8", "replace") + b"\n")
    sys.stdout.buffer.flush()


def show_json(rows: Iterable[Any]) -> None:
    """Print a line of JSON for each row."""
    if lines := [to_json(row) for row in rows]:
        show("\n".join(lines))


def warn(*messages: str) -> None:
    """Print on stderr, so that JSON on stdout stays readable."""
    for message in messages:
        click.echo(clean(message), err=True)
