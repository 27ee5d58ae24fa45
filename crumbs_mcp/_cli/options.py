"""Options and output that the commands share."""

import functools
import os
import sys
from collections.abc import Callable, Iterable
from typing import Any, cast

import click

from crumbs_core.storage.interface import Store
from crumbs_core.storage.opening import open_local, open_store
from crumbs_mcp._escaping import clean, to_json


class BadInput(click.ClickException):
    """One message on stderr, and exit status 2."""

    exit_code = 2

    def format_message(self) -> str:
        return clean(self.message)


def _remember(context: click.Context, option: click.Parameter, folder: str | None) -> None:
    if folder:
        context.meta["crumbs.dir"] = folder


def _folder_option(help: str) -> Callable[..., Any]:
    return click.option("--dir", metavar="FOLDER", expose_value=False, callback=_remember, help=help)


remember_folder = _folder_option(
    "The store, or an exported .zip. Default: $CRUMBS_URL, else $CRUMBS_DIR, else .crumbs at the project's root.",
)
local_folder_option = _folder_option("The store. Default: $CRUMBS_DIR, else .crumbs at the project's root.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, with whole ids.")


def with_store(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--dir`, which may also stand before its name, and the store as its first argument."""
    return _opening(open_store, command)


def with_local_store(command: Callable[..., None]) -> Callable[..., None]:
    """As `with_store`, for a command that works on this machine's folder even if `$CRUMBS_URL` is set."""
    return _opening(open_local, command, local_folder_option)


def _opening(
    opener: Callable[[str | None], Store], command: Callable[..., None], option: Callable[..., Any] = remember_folder
) -> Callable[..., None]:
    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        command(opener(named_folder()), **arguments)

    return cast(Callable[..., None], option(run))


def named_folder() -> str | None:
    """Return what was given as `--dir`."""
    return click.get_current_context().meta.get("crumbs.dir")


def is_store_named() -> bool:
    """Whether the user chose the store, with `--dir` or `$CRUMBS_DIR`."""
    return bool(named_folder() or os.environ.get("CRUMBS_DIR"))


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
