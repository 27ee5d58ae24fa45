"""Chooses the store for an operator's command, which reaches a team's store through its database."""

import functools
from collections.abc import Callable
from contextlib import closing
from typing import Any, cast

import click
from click.core import ParameterSource

from crumbs_core.storage.opening import open_store
from crumbs_mcp._cli import options

_database = click.option(
    "--database",
    metavar="URL",
    envvar="CRUMBS_DATABASE_URL",
    help="A team's PostgreSQL database, in place of a folder. Default: $CRUMBS_DATABASE_URL.",
)
_project = click.option("--project", metavar="NAME", help="The project in that database, if it has several.")


def with_operated_store(command: Callable[..., None]) -> Callable[..., None]:
    """As `options.with_store`, with `--database` and `--project` too. Only `--dir` overrules a database."""

    @functools.wraps(command)
    def run(database: str | None, project: str | None, **arguments: Any) -> None:
        folder, context = options.named_folder(), click.get_current_context()
        is_typed = context.get_parameter_source("database") is ParameterSource.COMMANDLINE
        if folder and (is_typed or project is not None):
            raise click.UsageError("Give either --dir for a folder, or --database and --project for a team's store.")
        if not database and (is_typed or project is not None):  # as from a shell variable that is not set
            raise click.UsageError("A team's store needs --database URL, or CRUMBS_DATABASE_URL.")
        if folder or not database:
            command(open_store(folder), **arguments)
            return
        from crumbs_core.storage.postgres.database import Database

        with closing(Database(database)) as opened:
            command(opened.project(_only(opened.projects()) if project is None else project), **arguments)

    return cast(Callable[..., None], options.remember_folder(_database(_project(run))))


def _only(projects: list[str]) -> str:
    if not projects:
        raise options.BadInput("That database has no project yet. `crumbs token create` makes one.")
    if len(projects) > 1:
        raise options.BadInput(f"Choose a project with --project: {', '.join(projects)}.")
    return projects[0]
